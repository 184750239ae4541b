from pathlib import Path

import awkward as ak
import numpy as np
import pytest
import uproot

from pipeline import InputError, Pipeline

CLEAN = "event,pad,charge\n7,1,0.5\n7,2,1.5\n3,4,2.25\n"
EXPECTED = {"event": [7, 3], "pad": [[1, 2], [4]], "charge": [[0.5, 1.5], [2.25]]}


def events_of(path, names=("pad", "charge"), skip=0, **table):
    made = Pipeline({"include": "convert", "table": {"event": "event"} | table}).run(
        path, collect=list(names), skip=skip
    )
    return {"event": made.events.event_numbers.tolist()} | {name: made[name].tolist() for name in names}


def saved(text):
    Path("in.csv").write_bytes(text.encode())
    return "in.csv"


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", "  "),
        CLEAN.replace(",", " , "),
        "# run 12\n\n" + CLEAN.replace("\n3", "\n,,\n3").rstrip(),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("event", "Event"),
        'event,pad,charge\n7,"[1, 2]",[0.5 1.5]\n3,[4],[2.25]\n',
    ],
)
def test_a_csv_file_as_people_save_it(text):
    assert events_of(saved(text)) == EXPECTED


@pytest.mark.parametrize("by_event", [False, True])
@pytest.mark.parametrize("kind", ["parquet", "tree", "rntuple"])
def test_a_row_for_each_hit_or_each_event(kind, by_event):
    flat = {"event": [7, 7, 3], "pad": [1, 2, 4], "charge": [0.5, 1.5, 2.25]}
    columns = {name: ak.Array(values) for name, values in (EXPECTED if by_event else flat).items()}
    if kind == "parquet":
        ak.to_parquet(ak.Array(columns), "in", extensionarray=False)
    else:
        with uproot.recreate("in") as file:
            (file.mktree if kind == "tree" else file.mkrntuple)("hits", columns)
    assert events_of("in") == EXPECTED
    assert events_of("in", skip=1) == {name: values[1:] for name, values in EXPECTED.items()}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN + "7,5,1\n", "event 7 comes again in row 4"),
        (CLEAN.replace("1.5", ""), "charge has no value in row 2"),
        (CLEAN.replace("1.5", "lost"), "charge has 'lost' in row 2"),
        (CLEAN.replace("3,4", "3.5,4"), "one whole number in each row"),
        (CLEAN.replace("\n3", "\n#REF!"), "event has '#REF!' in row 3"),
        (CLEAN + "3,1\n", "each row fill them"),
        (CLEAN.replace("pad", "charge"), "several columns called charge"),
        (CLEAN.replace("event", "trigger"), "no column event for the event.*trigger, pad, charge"),
        ("event;pad;charge\n1;1;1,250\n", "may part thousands"),
    ],
)
def test_a_table_in_doubt_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        events_of(saved(text))


def test_a_steering_without_a_layout_refuses_a_table():
    with pytest.raises(InputError, match="only a steering with `table`"):
        Pipeline("convert").run(saved(CLEAN), collect="pad")


def test_a_stream_is_cut_at_its_peaks_and_loses_no_row():
    times = [50, 10, 10, 10, 9, 12, 13, 30, 50, 50, 51, 5]
    rows = zip([0] * 11 + [1], times, strict=True)
    path = saved("event,time\n" + "".join(f"{cycle},{time}\n" for cycle, time in rows))
    made = events_of(path, ("time", "inTime"), stream=True, time="time", min_rows=3)
    assert made["time"] == [[9, 10, 10, 10, 12, 13, 30], [50, 50, 50, 51], [5]]
    assert made["inTime"] == [[1, 1, 1, 1, 1, 0, 0], [1, 1, 1, 1], [0]]
    assert np.array_equal(made["event"], range(3))
