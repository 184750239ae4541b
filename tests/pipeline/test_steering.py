"""From YAML and options to a plan."""

from pathlib import Path

import pytest

from pipeline import Flag, Input, Parameter, Processor, SteeringError
from pipeline.steering.options import Options
from pipeline.steering.planner import make_plan
from pipeline.steering.yaml_file import load_yaml


class Knobs(Processor):
    cut: float = Parameter(1.0, ge=0)
    count: int = Parameter(1)
    on: bool = Parameter(False)
    label: str = Parameter("")
    levels: list[float] = Parameter([1.0])
    hits: list[str] = Input("CalorimeterHit", [])
    good = Flag()


class Bare(Processor):
    pass


@pytest.fixture
def plan(write):
    def of(text, *assignments, **options):
        return make_plan(write("job.yaml", text), Options(assignments=assignments, plugins=[Knobs, Bare], **options))

    return of


@pytest.fixture
def refusal(plan):
    def of(*arguments, **options):
        with pytest.raises(SteeringError) as refused:
            plan(*arguments, **options)
        return str(refused.value)

    return of


def one(parameters):
    return f"execute: [A]\nprocessors:\n  A:\n    type: Knobs\n    {parameters}\n"


def names(plan):
    return [processor.name for processor in plan.processors]


ABC = "processors: {A: {type: Knobs}, B: {type: Knobs}, C: {type: Knobs}}\n"


def test_constants_keep_their_types(plan):
    constants = "constants: {n: 3, list: [1, '${n}'], run: 007, version: 1.10, name: 'r${run}_v${version}'}\n"
    (a,) = plan(constants + one("count: ${n}\n    levels: ${list}\n    label: ${name}_$${n}")).processors
    assert (a.count, a.levels, a.label) == (3, [1.0, 3.0], "r007_v1.10_${n}")


def test_includes_nest_and_start_from_the_including_file(plan, write):
    write("site/detectors/big.yaml", "constants: {cut: 7, count: 2}\ninput: ../big.root")
    write("site/base.yaml", "include: detectors/${model}.yaml\n" + one("cut: ${cut}\n    count: ${count}"))
    made = plan("include: site/base.yaml\nconstants: {model: big, count: 5}\nprocessors: {A: {label: top}}")
    assert [(a.cut, a.count, a.label) for a in made.processors] == [(7, 5, "top")]
    assert made.inputs[0].resolve() == Path("site/big.root").resolve()


def test_a_path_from_the_command_line_starts_from_the_current_folder(write):
    write("site/job.yaml", "input: ${data}/a.root\n" + one(""))
    assert make_plan("site/job.yaml", Options(assignments=["data=d"], plugins=[Knobs])).inputs == [Path("d/a.root")]


GROUPS = """
    execute: [Outer, C]
    groups:
      Outer: {execute: [A, Inner], type: Knobs, cut: 2, levels: [5, 6]}
      Inner: {execute: [B, Plain], cut: 3}
    processors: {A: {levels: [7]}, B: {}, C: {type: Knobs}, Plain: {type: Bare}}
"""


def test_groups_share_parameters_and_a_members_own_value_replaces_them(plan):
    a, b, _, c = plan(GROUPS).processors
    assert [(p.cut, p.levels) for p in (a, b, c)] == [(2, [7]), (3, [5, 6]), (1, [1])]


def test_set_on_a_group_reaches_its_members(plan):
    a, b, _, c = plan(GROUPS, "A.cut=8", "Outer.cut=9", "Outer.levels=4").processors
    assert [(p.cut, p.levels) for p in (a, b, c)] == [(8, [4]), (9, [4]), (1, [1])]


def test_set_takes_any_declared_parameter(plan):
    (a,) = plan(one(""), "A.cut=1e-3", "A.label=x=y: #z", "A.levels=[1, 2]", "A.on=yes", "A.hits=H").processors
    assert (a.cut, a.label, a.levels, a.on, a.hits) == (0.001, "x=y: #z", [1, 2], True, ["H"])


def test_only_execute_sets_the_order(plan):
    made = plan(ABC + "constants: {first: [C]}\nexecute: [${first}, A]")
    assert (names(made), made.idle) == (["C", "A"], ["B"])


def test_before_and_after_extend_an_included_chain(plan, write):
    write("base.yaml", ABC + "execute: [A, G]\ngroups: {G: {execute: [B, C]}}")
    added = "processors: {X: {type: Bare, before: G}, Y: {type: Bare, after: G}, Z: {type: Bare, after: X}}"
    assert names(plan("include: base.yaml\n" + added)) == list("AXZBCY")


@pytest.mark.parametrize(
    ("condition", "chosen"),
    [
        ("${on}", "A"),
        ("not ${on}", "B"),
        ("${word}", "B"),
        ("${on} or ${on} and false", "A"),  # Marlin folds from the left, and gets false
        ("${kind} == 'rpc' and ${n} >= 3", "A"),
        ("${kind} in ['gem', 'tile']", "B"),
        ("${n} == '3'", "A"),
        ("${sly} == 'x'", "B"),
    ],
)
def test_conditions_on_constants_choose_processors(plan, condition, chosen):
    constants = "constants: {on: true, word: no, kind: rpc, n: 3, sly: \"'x' or true or 'x'\"}\n"
    assert names(plan(f"{ABC}{constants}execute:\n- if: {condition}\n  then: [A]\n  else: [B]")) == [chosen]


def test_nested_conditions_join(plan):
    made = plan(ABC + "execute: [A, {if: A, then: [B, {if: not (A or B.good) and true, then: C}]}]")
    assert {name: str(condition) for name, condition in made.conditions.items()} == {
        "B": "A.good",
        "C": "A.good and not (A.good or B.good)",
    }


def test_a_condition_is_never_run_as_code(refusal):
    assert "cannot read the condition" in refusal(one("if: open('made', 'w')"))
    assert not Path("made").exists()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (one("cutt: 2"), "job.yaml:5: A (Knobs) has no parameter 'cutt'; did you mean 'cut'?"),
        (one("cut: -1"), "job.yaml:5: A.cut: it should be greater than or equal to 0"),
        (one("cut: .nan"), "job.yaml:5: A.cut: it should be a finite number"),
        (one("cut: true"), "job.yaml:5: A.cut: it should be a number"),
        (one("count: 0.001"), "job.yaml:5: A.count: it should be a valid integer"),
        (one("on: ture"), "job.yaml:5: A.on: it should be a valid boolean"),
        (one("levels: 1 2 3"), "job.yaml:5: A.levels: it should be a valid number"),
        (one("cut: 1\n    cut: 2"), "job.yaml:6: the key 'cut' appears twice; the first is on line 5"),
        (one("").replace("    type", "\ttype"), "job.yaml:4: not valid YAML: there is a tab"),
        (one("cut: ${cot}") + "constants: {cut: 1}", "job.yaml:5: undefined constant 'cot'; did you mean 'cut'?"),
        (one("cut: ${a}") + "constants: {a: '${b}', b: '${a}'}", "defined by itself: a -> b -> a"),
        (one("cut:\xa01\n    count: 2"), "there is a no-break space"),
        (one("label: ${a"), "job.yaml:5: '${a' lacks its closing brace"),
        (one("log_level: loud"), "job.yaml:5: unknown log level 'loud'"),
        (one("label: !!python/object/apply:os.getcwd []"), "job.yaml:5: not valid YAML: could not determine"),
        (one("count: !!int x"), "does not suit its tag"),
        (one("") + "sead: 1", "job.yaml:6: unknown key 'sead'; did you mean 'seed'?"),
        (one("") + "skip: -1", "job.yaml:6: 'skip': it should be greater"),
        (one("") + "include: job.yaml", "job.yaml:6: includes form a cycle: job.yaml -> job.yaml"),
        (one("") + "include: lost.yaml", "job.yaml:6: 'lost.yaml' is neither a file nor a shipped name"),
        (one("") + "  AA: {cut: 2}", "job.yaml:6: AA has no 'type' and adjusts nothing that is included"),
        (one("") + "input: none*.root", "job.yaml:6: no file matches none*.root"),
        (one("").replace("Knobs", "Knob"), "job.yaml:4: unknown processor type 'Knob'; did you mean 'Knobs'?"),
        (ABC + "execute:\n- A\n- D", "job.yaml:4: no processor or group is called 'D'"),
        (ABC + "execute:\n- A\n- A", "job.yaml:4: A is listed twice"),
        (ABC + "execute: [A, {if: A.god, then: B}]", "job.yaml:2: A has no flag 'god'; did you mean 'good'?"),
        (ABC + "execute: [{if: B, then: A}, B]", "job.yaml:2: no processor 'B' runs before this condition"),
        (ABC + "execute: [A, {if: false, then: D}]", "no processor or group is called 'D'"),
        (ABC + "execute: [A, {if: A && A, then: B}]", "a condition has and, or, not"),
        (ABC + "execute: [G]\ngroups: {G: {execute: [A, G]}}", "job.yaml:3: groups form a cycle: G -> G"),
        (ABC + "execute: [G]\ngroups: {G: {execute: [A], cot: 1}}", "job.yaml:3: no member of G has a parameter"),
        (ABC, "'execute' must list the processors"),
        ("", "expected 'key: value' lines"),
        ("<marlin>\n</marlin>", "is XML"),
    ],
)
def test_mistakes_give_file_line_and_cause(refusal, text, expected):
    assert expected in refusal(text)


@pytest.mark.parametrize(
    ("assignment", "expected"),
    [
        ("A.cutt=1", "did you mean 'cut'?"),
        ("B.cut=1", "no processor 'B' runs"),
        ("cut=1", "nothing that runs uses the constant 'cut'"),
        ("A.cut", "expected NAME=VALUE"),
        ("A.levels=[1,", "not valid YAML"),
    ],
)
def test_an_override_that_matches_nothing_is_an_error(refusal, assignment, expected):
    assert (message := refusal(one(""), assignment)).startswith(f"--set {assignment}: ")
    assert expected in message


def test_a_constant_that_nothing_uses_is_reported(plan):
    assert plan(one("") + "constants: {stray: 1}").warnings[0].startswith("job.yaml:6: nothing uses the constant")


CLEAN = one("cut: 0.001\n    count: 10\n    label: no\n    levels: [1000.0, 2]")


@pytest.mark.parametrize(
    "saved",
    [
        b"\xef\xbb\xbf" + CLEAN.encode(),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.replace("0.001", "1e-3").replace("1000.0", "1E3").encode(),
        CLEAN.replace("0.001", '"0.001"').replace("10\n", "'10'\n").replace(" 2]", " '2']").encode(),
        CLEAN.replace("10\n", "010\n").encode(),
        (".common: &common {cut: 0.001, count: 3}\n" + CLEAN.replace("cut: 0.001", "<<: *common")).encode(),
        f"---\n# é\n{CLEAN}...\n".encode(),
    ],
)
def test_files_as_people_save_them(saved):
    Path("saved.yaml").write_bytes(saved)
    (a,) = make_plan("saved.yaml", Options(plugins=[Knobs])).processors
    assert (a.cut, a.count, a.label, a.levels) == (0.001, 10, "no", [1000, 2])


def test_paths_with_spaces_accents_and_a_tilde(makaira, write, toy, read, monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path / "chez Zoé"))
    write("chez Zoé/mes réglages.yaml", "processors: {W: {type: EventWriter}}\nexecute: W\ninput: ~/données [1]:a.root")
    toy("chez Zoé/données [1]:a.root")
    makaira("run", write("top.yaml", "include: ~/mes réglages.yaml"), "--output", "~/sortie ${x}.root")
    assert len(read("chez Zoé/sortie ${x}.root")) == 8


def test_inputs_are_files_patterns_and_lists(plan, write):
    for name in ("d/b.root", "d/a.root", "d/e/c.root"):
        write(name, "")
    Path("d/files.txt").write_bytes(b"\xef\xbb\xbfe/c.root\r\n\r\n# no more\r\n")
    assert plan(one("") + "input: [d/*.root, d/files.txt]").inputs == [Path(f"d/{n}.root") for n in ("a", "b", "e/c")]
    assert plan(one("") + "input: d/*.root", inputs=["d/**/c*"]).inputs == [Path("d/e/c.root")]


def doubling(template, steps=40):
    return "\n".join(template.format(i=i + 1, j=i) for i in range(steps))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (".a0: &a0 [x]\n" + doubling(".a{i}: &a{i} [*a{j}, *a{j}]"), "with its aliases written out"),
        (".a0: &a0 {x: 1}\n" + doubling(".a{i}: &a{i} {{<<: [*a{j}, *a{j}]}}"), "with its aliases written out"),
        ("a: &a [*a]", "inside its own anchor"),
        ("a: " + "[" * 100_000, "nested more than 32 levels"),
        ("#" * 2_000_001, "larger than 2 MB"),
        (one("label: ${c30}") + "constants:\n  c0: x\n" + doubling("  c{i}: ${{c{j}}}${{c{j}}}", 30), "over 200000"),
        ("execute: g30\ngroups:\n  g0: {execute: []}\n" + doubling("  g{i}: {{execute: [g{j}, g{j}]}}", 30), "10000"),
        (one("if: " + "not " * 600 + "true"), "at most 2000 characters"),
    ],
    ids=["aliases", "merges", "loop", "nesting", "size", "constants", "groups", "condition"],
)
def test_bombs_are_refused(refusal, text, expected):
    assert expected in refusal(text)


def test_includes_that_double_are_refused(refusal, write):
    for i in range(30):
        write(f"f{i}.yaml", f"include: [f{i + 1}.yaml, f{i + 1}.yaml]")
    write("f30.yaml", "seed: 1")
    assert "over 200 files" in refusal("include: f0.yaml")


def test_text_that_is_not_utf8_names_its_line():
    Path("old.yaml").write_bytes("a: 1\nb: é\n".encode("latin-1"))
    with pytest.raises(SteeringError, match=r"old.yaml:2: not text in UTF-8"):
        load_yaml(Path("old.yaml"))


@pytest.mark.parametrize("name", ["calibraton", "Calibration"])
def test_a_misspelt_constant_does_not_leave_the_default_in_force(makaira, write, name):
    steering = write("job.yaml", f"include: ild-tracks\nconstants: {{{name}: mine.yaml}}")
    assert (
        f"job.yaml:2: nothing uses the constant '{name}'; did you mean 'calibration'"
        in makaira("check", steering, code=2).err
    )
