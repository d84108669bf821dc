"""What `flaskeval --help` prints: every command under the job that it serves, each in a line of 80 columns."""

JOBS = {
    "Run the site": {
        "serve": "Serve the site and run its judges, in one process",
        "web": "Serve a team's site, in several processes",
        "worker": "Run a team's judges and other model work",
        "backup": "Write everything to one file",
        "restore": "Bring back everything from a backup",
        "activity": "Show who imported, exported or deleted what",
        "delete": "Delete a study, dataset, system, rater or rubric",
    },
    "Manage people": {
        "add_user": "Add a user, or give one a new sign-in link or token",
        "change_user": "Disable, enable or unlock a user, or change their role",
        "erase": "Erase a person's details, with or without their scores",
    },
    "Load data": {
        "import_instances": "Load instructions and references into a dataset",
        "import_responses": "Load systems' responses into a dataset",
        "import_subquestions": "Load subquestions into a dataset",
        "import_rubric": "Load a rubric",
        "import_scores": "Load people's or judges' scores into a study",
        "import_preferences": "Load people's or judges' preferences into a study",
        "import_study": "Load a whole study that export_study wrote",
    },
    "Prepare a dataset": {
        "generate": "Have a model answer the instances",
        "tag": "Have a model tag the instances or draft references",
        "review_tags": "Show where tags came from, and accept a model's",
        "draft_subquestions": "Have a model draft subquestions",
        "approve_subquestions": "Approve the subquestions that wait",
        "split": "Divide the instances into train, validation and test",
        "audit": "Look for duplicates, thin slices and weak instances",
        "quarantine": "Take faulty instances out of use, or put them back",
        "canary": "Mark exports with a string that reveals training on them",
    },
    "Run a study": {
        "create_study": "Make a study of a dataset's systems",
        "judge": "Have a model or a check score the responses",
        "runs": "List, pause, resume, cancel or retry model work",
        "reread": "Read a run's stored replies again, and correct scores",
    },
    "Test a judge": {
        "ablate": "Compare a judge under each of the paper's protocols",
        "style_test": "See whether longer responses get higher scores",
        "seal": "Hold back some labels until a judge is chosen",
        "choose_judge": "Choose the judge, and test it on the labels held back",
    },
    "Get results": {
        "report": "Report on a study's labelers, judges and systems",
        "agreement": "The same report from a table of scores, with no study",
        "report_settings": "Show or change what a study's reports assume",
        "card": "Write an evaluation card and a methods paragraph",
    },
    "Export": {
        "export_instances": "Write a dataset's instances as a table",
        "export_responses": "Write a dataset's responses as a table",
        "export_subquestions": "Write a dataset's subquestions as a table",
        "export_task": "Write a dataset as a task for lm-evaluation-harness",
        "export_rubric": "Write a rubric as YAML",
        "export_scores": "Write a study's scores as a table",
        "export_preferences": "Write a study's preferences as a table",
        "export_study": "Write a whole study as a zip, to move or to publish",
    },
}
SUMMARIES = {name: summary for commands in JOBS.values() for name, summary in commands.items()}


def overview() -> str:
    width = max(map(len, SUMMARIES)) + 2
    jobs = [
        "\n".join([f"{job}:", *(f"  {name:<{width}}{summary}" for name, summary in commands.items())])
        for job, commands in JOBS.items()
    ]
    return "\n\n".join(
        [
            "usage: flaskeval COMMAND [options]",
            "To look around first, run `flaskeval serve --demo`.",
            *jobs,
            "`flaskeval COMMAND --help` gives a command's options.\nDjango's own commands, such as migrate, work too.",
        ]
    )
