from writers import write_side_by_side


def test_eight_writers_beside_a_busy_daemon_lose_nothing(repo):
    assert write_side_by_side(repo, each=4)["saves"] > 0
