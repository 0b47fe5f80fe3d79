import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.scan_views import declaration, onnx, paddle, provider

from kernelwright.scan import Inventory, Kernel, diff_inventories, read_inventory


@pytest.fixture
def changes(write):
    def compare(old, new):
        write("old/k.cc", old)
        write("new/k.cc", new)
        found = diff_inventories(read_inventory("old"), read_inventory("new")).changes
        return [" ".join(f"{c.kind} {c.name} {c.backend} {c.variant} {c.describe()}".split()) for c in found]

    return compare


def test_kernels_and_dtypes_come_and_go(changes):
    old = paddle("a", "CPU", "float", "int") + paddle("b", "CPU", "float")
    new = paddle("a", "CPU", "float", "double") + paddle("b", "XPU", "float")
    assert changes(old, new) == [
        "removed b CPU float32",
        "lost a CPU int32",
        "added b XPU float32",
        "gained a CPU float64",
    ]


def test_another_way_to_write_the_same_is_no_change(changes):
    old = declaration("const phi::Tensor& x") + paddle("a", "GPU", "float", "phi::dtype::float16")
    new = (
        declaration("const Tensor &input")
        + "#if defined(PADDLE_WITH_CUDA) || defined(PADDLE_WITH_HIP)\n"
        + f"#define R(t) {paddle('a', 'KPS', 't')}R(phi::float16)\nR(float)\n#endif\n"
    )
    assert changes(old, new) == []


def test_a_narrower_condition_is_a_loss_in_those_builds(changes):
    both, one = paddle("a", "CPU", "float", "int"), paddle("a", "CPU", "float")
    old, new = (f"#if V >= {least}\n{both}#else\n{one}#endif\n" for least in (8, 9))
    assert changes(old, new) == ["lost a CPU int32 #if V == 8"]


@pytest.mark.parametrize(
    ("params", "function", "expected"),
    [
        ("int m, int n, bool flag", "K", "signature K 3 to 4 parameters: +[bool flag]"),
        ("int m, long n", "K", "signature K -[int n] +[long n]"),
        ("int n, int m", "K", "signature K +[int n] -[int n]"),
        ("int m", "Renamed", "signature Renamed 3 to 2 parameters: -[int n]"),
    ],
)
def test_signatures(changes, params, function, expected):
    old = declaration("int m, int n") + paddle("a", "CPU", "float") + paddle("a", "GPU", "float")
    new = declaration(params, function) + "".join(
        paddle("a", b, "float", function=function) for b in ("CPU", "GPU")
    )
    assert changes(old, new) == [expected]


def test_schemas(changes):
    library = 'TORCH_LIBRARY(lib, m) {{ m.def("{}"); m.impl("f", f); }}'.format
    old = library("f(Tensor x, int[2] n=[1, 2]) -> Tensor")
    assert changes(old, library("lib::f(Tensor x,int[2] n=[1,2])->Tensor")) == []
    assert changes(old, library("f(Tensor x) -> ()")) == [
        "signature lib::f 2 to 1 parameters: -[int[2] n=[1, 2]] -[-> Tensor] +[-> ()]"
    ]


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ([(13, 17)], [(13, 15), (16, 17)], []),
        ([(13, 15), (16, 17)], [(13, 17)], []),
        ([(13, 17)], [(13, 15)], ["removed Op CPU opset 16 float32"]),
        ([(13, None)], [(13, 20), (21, None)], ["added Op CPU opset 21 float32"]),
    ],
)
def test_opset_ranges_are_compared_by_what_they_cover(changes, old, new, expected):
    assert (
        changes(*(provider([onnx("Op", *each, "float") for each in side]) for side in (old, new))) == expected
    )


def test_a_further_type_parameter_and_a_table_entry_count(changes):
    def gather(indices):
        return onnx(
            "Op",
            1,
            None,
            "float",
            constraints=f'.TypeConstraint("I", BuildKernelDefConstraints<{indices}>())',
        )

    other = onnx("Other", 1, None, "float")
    assert changes(provider([gather("int, int64_t"), other]), provider([gather("int")], [other])) == [
        "removed Other CPU opset 1 float32",
        "lost Op CPU opset 1 I=int64",
    ]


kernels = st.builds(
    lambda name, when, backend, dtypes: Kernel(
        "acme", name, "k.cc", 1, 1, when, backend=backend, dtypes=tuple(dtypes)
    ),
    st.sampled_from("ab"),
    st.sampled_from(["", "A", "!A", "A && B"]),
    st.sampled_from(["CPU", "GPU"]),
    st.lists(st.sampled_from(["int8", "float32"]), min_size=1, unique=True),
)


@given(st.lists(kernels, max_size=5), st.lists(kernels, max_size=5), st.integers(0, 1), st.integers(0, 1))
def test_the_changes_of_each_build_are_the_difference_of_its_registries(old, new, a, b):
    def in_build(when):
        return Kernel("", "", "", 1, 1, when).condition.holds({"A": a, "B": b})

    def keys(items):
        return {
            (each.name, each.backend, dtype) for each in items if in_build(each.when) for dtype in each.dtypes
        }

    found = diff_inventories(Inventory("", tuple(old)), Inventory("", tuple(new))).changes
    assert keys(c for c in found if c.kind in ("removed", "lost")) == keys(old) - keys(new)
    assert keys(c for c in found if c.kind in ("added", "gained")) == keys(new) - keys(old)


def test_profiles_formats_and_exit_status(miniblas, cli):
    command = ["scan", "diff", "kernels", "--old-profile", "cuda", "--new-profile", "rocm"]
    assert cli(*command) == (0, b"1 kernel loses dtypes:\n  axpy GPU  bfloat16\n", "")
    assert "| axpy | GPU | bfloat16 |" in cli(*command, "--format", "markdown").out
    assert json.loads(cli(*command, "--format", "json").out)["changes"][0]["dtypes"] == ["bfloat16"]
    assert cli(*command, "--fail-on", "lost").status == 1
    assert cli(*command, "--fail-on", "lost", "--name", "gemv").status == 0
    back = ["scan", "diff", "kernels", "--old-profile", "rocm", "--new-profile", "cuda", "--fail-on"]
    assert [cli(*back, choice).status for choice in ("lost", "change")] == [0, 1]
    assert cli("scan", "diff", "kernels").status == 2


def test_a_definition_on_one_side_compares_two_builds(write, cli):
    write(
        "k.cc",
        declaration()
        + f"#ifdef A\n{paddle('a', 'CPU', 'int')}#endif\n#ifdef B\n{paddle('b', 'CPU', 'int')}#endif\n",
    )
    assert cli("scan", "diff", ".", "--new-define", "A").out == "1 kernel added:\n  a CPU  int32\n"


@pytest.fixture
def commit(run, work, monkeypatch):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(work / "none"))
    run("git", "init", "-q")

    def commit_all():
        run("git", "add", ".")
        run("git", "-c", "user.name=Test", "-c", "user.email=test@example.org", "commit", "-qm", "Change")

    return commit_all


def test_a_revision_is_read_with_its_own_headers(write, cli, commit, run, work):
    write("my kernels/é.cc", '#include "types.h"\n' + declaration() + paddle("a", "CPU", "TYPES"))
    write("include/real.h", "#define TYPES float, double\n")
    (work / "include/types.h").symlink_to("real.h")
    commit()
    write("include/real.h", "#define TYPES float\n")
    commit()
    write("include/real.h", "#define TYPES int\n")
    command = ["scan", "diff", "my kernels", "-I", "include", "--old-revision"]
    assert cli(*command, "HEAD~", "--new-revision", "HEAD") == (
        0,
        b"1 kernel loses dtypes:\n  a CPU  float64\n",
        "",
    )
    assert "1 kernel gains dtypes:\n  a CPU  int32" in cli(*command, "HEAD").out
    assert run("git", "status", "--short") == " M include/real.h\n"


def test_faults_of_a_revision_name_it(write, cli, commit):
    write("src/k.cc", declaration() + paddle("a", "CPU", "int") + "PD_REGISTER_KERNEL(b, CPU\n")
    commit()
    result = cli("scan", "diff", "src", "--old-revision", "HEAD")
    assert (result.status, result.err.split(" ")[0]) == (1, "HEAD:src/k.cc:4:1:")
    for root, revision, message in (
        ("src", "--all", "knows no revision"),
        ("src", "HEAD..HEAD", "each end of a range"),
        ("nowhere", "HEAD", "exists neither in"),
    ):
        result = cli("scan", "diff", root, f"--old-revision={revision}")
        assert result.status == 2
        assert message in result.err


def test_a_schema_with_no_kernel_is_removed_and_added(write):
    write("old/a.cc", 'TORCH_LIBRARY(lib, m) { m.def("gone(Tensor x) -> ()"); }')
    write("new/a.cc", 'TORCH_LIBRARY(lib, m) { m.def("come(Tensor x) -> ()"); }')
    difference = diff_inventories(read_inventory("old"), read_inventory("new"))
    assert [(c.kind, c.name) for c in difference.changes] == [
        ("removed", "lib::gone"),
        ("added", "lib::come"),
    ]
    assert difference.has_loss


def source(name, *types):
    return (
        declaration() + "// Enough text for git to know the file again.\n" * 5 + paddle(name, "CPU", *types)
    )


def test_a_folder_that_one_side_lacks_is_added_or_removed(write, cli, commit, run):
    write("src/a.cc", source("a", "int"))
    write("src/b.cc", source("b", "int"))
    commit()
    write("more/keep.txt", "")
    run("git", "mv", "src/b.cc", "more/b.cc")
    commit()
    added = cli("scan", "diff", "more", "--old-revision", "HEAD~", "--fail-on", "lost")
    assert (added.status, added.out) == (0, "1 kernel added:\n  b CPU  int32\n")
    assert "absent-root" in added.err
    run("git", "rm", "-rq", "more")
    removed = cli("scan", "diff", "more", "--old-revision", "HEAD", "--fail-on", "lost")
    assert (removed.status, removed.out) == (1, "1 kernel removed:\n  b CPU  int32\n")
    assert cli("scan", "diff", "more", "src", "--old-revision", "HEAD~").status == 2


@pytest.mark.parametrize("root", ["old", "lib/new"])
def test_a_renamed_folder_is_followed(write, cli, commit, run, root):
    write("old/cpu/a.cc", source("a", "int", "float"))
    write("lib/README", "")
    commit()
    run("git", "mv", "old", "lib/new")
    write("lib/new/cpu/a.cc", source("a", "int"))
    commit()
    for sides in (["--old-revision=HEAD~"], ["--old-revision=HEAD~", "--new-revision=HEAD"]):
        assert cli("scan", "diff", root, *sides).out == "1 kernel loses dtypes:\n  a CPU  float32\n"
    assert cli("scan", "diff", root, "--new-revision=HEAD~").out.startswith("1 kernel gains")


def test_a_revision_equals_its_checkout(write, cli, commit, work, monkeypatch):
    write("src/a.cc", '#include "types.tbl"\r\n' + source("a", "TYPES").replace("\n", "\r\n"))
    write("src/types.tbl", '#include "../far/real.h"\n')
    write("far/real.h", "#define TYPES int\n")
    write('src/odd "name"\t.cu', source("b", "int"))
    write("src/build/CMakeCache.txt", "")
    write("src/build/c.cc", source("c", "int"))
    write("shared/d.cc", source("d", "int"))
    write("other/e.txt", source("e", "int"))
    (work / "src/shared").symlink_to("../shared")
    (work / "src/e.cc").symlink_to(work / "other/e.txt")
    (work / "src/loop").symlink_to(".")
    commit()
    assert cli("scan", "diff", "src", "--old-revision", "HEAD") == (0, b"no changes\n", "")
    write("other/e.txt", source("e", "int", "float"))
    for folder in (".git", work / ".git"):  # As in a hook.
        monkeypatch.setenv("GIT_DIR", str(folder))
        assert cli("scan", "diff", "src", "--old-revision", "HEAD").out.endswith(":\n  e CPU  float32\n")


def test_three_dots_mean_where_a_branch_began(write, cli, commit, run):
    write("a.cc", source("a", "int"))
    commit()
    run("git", "branch", "topic")
    write("b.cc", source("b", "int"))
    commit()
    run("git", "tag", "trunk")
    run("git", "checkout", "-q", "topic")
    assert "removed" in cli("scan", "diff", ".", "--old-revision", "trunk").out
    assert cli("scan", "diff", ".", "--old-revision", "trunk...").out == "no changes\n"


def test_a_broken_side_leaves_the_earlier_report_and_a_misspelt_name_is_told(write, cli, work):
    write("old/a.cc", source("scale", "int"))
    write("new/a.cc", "PD_REGISTER_KERNEL(scale, CPU\n")
    write("report.md", "earlier")
    assert cli("scan", "diff", "old", "new", "-o", "report.md").status == 1
    assert (work / "report.md").read_text() == "earlier"
    assert "did you mean `scale`" in cli("scan", "diff", "old", "old", "--name", "scal").err
