"""Splitting and generating, as a script does them."""

from tests import cast
from tests.judging.running import work


def test_a_script_splits_generates_and_cannot_edit_the_record(admin, api_of, standin):
    cast.make_dataset()
    api = api_of(admin)
    assert api("POST datasets/data/splits/", {"train": 0, "validation": 0})["sizes"]["test"] == 4
    assert api("POST datasets/data/canary/", {})["canary"] == api("GET datasets/data/")["canary"] != ""
    order = {"model": "new", "split": "test", "temperature": 1}
    assert api("POST datasets/data/generate/dry-run/", order)["calls"] == 4
    work(api("POST datasets/data/generate/", order, 202)["id"])
    [system] = [each for each in api("GET datasets/data/systems/")["results"] if each["name"] == "new"]
    assert (system["responses"], system["settings"]["temperature"]) == (4, 1)
    api(f"PATCH datasets/data/systems/{system['id']}/", {"settings": {}}, 400)
    assert api(f"PATCH datasets/data/systems/{system['id']}/", {"version": "2"})["settings"] == system["settings"]
