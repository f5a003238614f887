from tests.fuzz.campaign import campaign


def test_damaged_files_run_or_are_refused():
    counts = campaign(range(1200))
    assert counts["fault"] == 0
    assert min(counts["ran"], counts["refused"]) > 200, (
        "the damage should reach past the decoders, and matter"
    )
