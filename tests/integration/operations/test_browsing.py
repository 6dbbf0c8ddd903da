"""The pages that the HTTP API serves."""

from remora.operations import browsing


def test_pages_take_a_finding_that_has_no_agent(repo):
    repo.write("shop.py", "def monthly_total(items):\n    return sum(item.price for item in items)\n")
    repo.write("jobs.yaml", "run: shop.monthly_total\n")
    repo.commit()
    repo.apply()
    repo.write("shop.py", "def month_sum(items):\n    return sum(item.price for item in items)\n")
    project, window = repo.project, browsing.Window(0, 10)
    (found,) = browsing.finding_page(project, window, None)["items"]
    assert (found["kind"], found["agent_id"], found["fqn"]) == ("likely-break", None, "jobs.yaml")
    assert browsing.overview(project)["needs"]["findings"] == 1
    assert [each["findings"] for each in browsing.agent_page(project, window, "active", (), None)["items"]] == [0, 0]
    assert [row[0] for row in browsing.file_map(project)["files"]] == ["shop.py"]
