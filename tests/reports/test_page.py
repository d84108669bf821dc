"""The report's page: its address, its folds, and where its cells lead."""

import json
import random
from xml.etree import ElementTree

import pytest
from django.http import QueryDict

from annotation.models import Score
from annotation.panel.exclusion import exclude_rater
from annotation.scores.finding import find_units
from annotation.scores.importing import import_scores
from flaskeval.reports.results.report import Options
from flaskeval.reports.studies.cache import kept_report
from flaskeval.reports.views.address import options_from, query_of
from flaskeval.reports.views.sections import Page
from judging.judges.sealing import choose_judge, seal_study
from tests import cast
from tests.reports.tables import source_of

PAGE = "/studies/study/report/"
API = "/api/v1/studies/study/report/"
RATERS = [
    *((f"rater-{n}", "human", 1) for n in (1, 2, 3)),
    ("j&1", "judge", 1),
    ("j&1", "judge", 2),
    ("j2", "judge", 1),
]


@pytest.fixture
def scored(owner):
    """Every rater misses some units and abstains on others."""
    domains = [["Math"], ["Math", "Coding"], ["Coding"]]
    instances = [{"domains": domains[n % 3], "difficulty": n % 2 + 1} for n in range(12)]
    study, chance = cast.make_study(instances=instances, researchers=[owner]), random.Random(0)
    rows = [
        (f"q{n}", system, skill, *rater, chance.choice([1, 2, 3, 4, 5, "N/A"]), f"Because of q{n}.")
        for n in range(1, 13)
        for system in cast.SYSTEMS
        for skill in cast.SKILLS
        for rater in RATERS
        if chance.random() < 0.8
    ]
    import_scores(source_of("instance,system,skill,rater,kind,run,score,comment", rows), study)
    return study


def units_of(cell):
    """How many units the report says that the figure rests on, or None if it does not say."""
    if cell.style == "count":
        is_units = cell.figure.endswith(("_units", "confusion")) and "system_level" not in cell.figure
        return cell.estimate.value if is_units else None
    figures = ("score", "spearman", "alpha_ordinal", "kappa", "severity", "ceiling_judge", "mean_difference")
    return cell.estimate.units if cell.figure.removeprefix("sealed_") in figures and cell.estimate.value else None


@pytest.mark.parametrize("case", ["plain", "filtered", "sealed", "chosen"])
def test_a_cell_leads_to_as_many_units_as_it_rests_on(scored, case):
    options = Options()
    if case == "filtered":
        exclude_rater(scored.raters.get(name="rater-3"), "careless")
        options = Options(pseudonyms=True, with_excluded=True, filters={"domain": ["Math"], "skill": cast.SKILLS[:2]})
    elif case != "plain":
        seal_study(scored, 50)
    if case == "chosen":
        choose_judge(scored, "j2")
    page = Page("study", options, kept_report(scored, options))
    claims = {
        (shown.links(cell), units_of(cell)): cell.figure
        for shown in page.parts.values()
        for table in shown.part.tables
        for cell in table.cells()
        if units_of(cell) is not None
    }
    assert len(claims) > 100
    found = {link: len(find_units(scored, dict(QueryDict(link.partition("?")[2]).lists()))) for link, _ in claims}
    assert [(figure, link, n, found[link]) for (link, n), figure in claims.items() if found[link] != n] == []


def test_a_pair_of_systems_leads_to_the_instances_that_they_share(study):
    rows = [("q1", system, "Factuality", "rater-1", 3) for system in cast.SYSTEMS]
    rows += [
        ("q2", cast.SYSTEMS[0], "Factuality", "rater-1", 4),
        ("q2", cast.SYSTEMS[1], "Factuality", "rater-1", "N/A"),
    ]
    import_scores(source_of("instance,system,skill,rater,score", rows), study)
    shown = Page("study", Options(), kept_report(study, Options())).parts[
        "systems-paired-differences-from-the-labelers"
    ]
    query = dict(QueryDict(shown.links(next(shown.part.tables[0].cells())).partition("?")[2]).lists())
    assert sorted(find_units(study, query)) == sorted(find_units(study, {"instance": ["q1"]}))


def test_page_downloads_and_api_follow_the_address(scored, owner, client_of):
    client, query = client_of(owner), "?system=secret-beta&judge=j%261&seed=3&pseudonyms=1"
    data, page = client.get(API + query).json(), client.get(PAGE + query)
    assert (list(data["systems"]), list(data["judges"])) == (["secret-beta"], ["j&1"])
    assert json.loads(client.get(PAGE + "json/" + query).getvalue()) == data
    assert query_of(options_from(QueryDict(query[1:]))) == query
    assert f"{PAGE}json/{query.replace('&', '&amp;')}" in page.text
    assert 'value="secret-alpha"' in page.text, "the filter can be widened again"
    radar = next(chart for key, chart in page.context["page"].charts.items() if key.startswith("radar"))
    picture = client.get(radar.downloads["svg"]).getvalue().decode()
    assert "System: secret-beta." in " ".join(ElementTree.fromstring(picture).itertext())
    assert "secret-alpha" not in picture
    assert client.get(radar.downloads["svg"].replace(".svg", ".gif")).status_code == 404


@pytest.mark.parametrize(
    ("query", "words"),
    [
        ("sistem=a", "Did you mean"),
        ("skill=Factualty", "Factuality"),
        ("seed=-1", "seed"),
        ("epsilon=nan", "epsilon"),
        ("pseudonyms=maybe", "neither on nor off"),
    ],
)
def test_a_bad_address_is_refused_everywhere(scored, owner, client_of, query, words):
    for address in (PAGE, PAGE + "csv/", PAGE + "charts/any.svg", API):
        response = client_of(owner).get(f"{address}?{query}")
        assert (response.status_code, words in response.text) == (400, True)


@pytest.mark.parametrize("address", ["parts/labelers-main/", "charts/radar-scores-from-the-labelers-by-skill.svg"])
def test_parts_and_charts_are_for_the_studys_researchers(scored, owner, outsider, labelers, client_of, address):
    statuses = [client_of(user).get(PAGE + address).status_code for user in (owner, labelers[0], outsider)]
    assert statuses == [200, 403, 404]


def test_from_a_filter_through_a_fold_to_the_judges_reasons(page_of, scored, owner):
    page = page_of(owner)
    page.goto(PAGE)
    page.get_by_text("Filters and options").click()
    page.get_by_label("Coding").check()
    page.get_by_role("button", name="Apply").click()
    page.get_by_role("link", name="Remove Domain: Coding").wait_for()
    page.get_by_text("j2 in detail").click()
    page.get_by_role("region", name="j2 against the labelers, by skill").get_by_role("link").first.click()
    page.locator("tbody summary").first.click()
    reasons = page.locator("tbody details").first.inner_text()
    assert "domain=Coding" in page.url
    assert Score.objects.filter(rater__name="j2", comment=reasons.split("j2: ")[1].split("\n")[0][3:]).exists()
