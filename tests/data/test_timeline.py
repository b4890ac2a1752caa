import pytest

from amharic_hate.data.timeline import Timeline


@pytest.mark.parametrize(
    ("dates", "unit", "starts"),
    [
        (["2024-01-05T23:00:00+03:00", "2024/1/7 09:00"], "day", ["2024-01-05", "2024-01-06", "2024-01-07"]),
        (["1704448800", "1704448800000", "Fri Jan 05 10:00:00 +0000 2024"], "day", ["2024-01-05"]),
        (["12/01/2024", "13/01/2024"], "day", ["2024-01-12", "2024-01-13"]),
        (["1/12/2024 10:00", "1/13/2024 9:00"], "day", ["2024-01-12", "2024-01-13"]),
        (["2016-03-01", "2022-01-01"], "year", [f"{year}-01-01" for year in range(2016, 2023)]),
    ],
)
def test_date_formats_are_parsed(dates, unit, starts):
    timeline = Timeline()
    timeline.add([*dates, "", "0001-01-01", "2024-13-45", "soon"], ["hate"] * (len(dates) + 4))
    chart, notes = timeline.summarize()
    assert (chart["unit"], [period["start"] for period in chart["periods"]]) == (unit, starts)
    assert sum(period["labels"]["hate"] for period in chart["periods"]) == len(dates)
    assert notes[0].endswith(": 4.")


def test_ambiguous_dates_are_not_guessed():
    timeline = Timeline()
    timeline.add(["01/02/2024", "03/02/2024"], ["hate", None])
    chart, notes = timeline.summarize()
    assert chart is None
    assert "day first or month first" in notes[0]
