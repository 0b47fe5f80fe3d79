"""Checks `trace api`, `header`, `patch` and `diff` on HIP's real trees, against the published results.

Needs g++, the corpus, and the trees hip-2018, hip-6.2.2 and clr-6.2.2. No tree is changed.
"""

import argparse
import csv
import json
import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from kernelwright import trace
from kernelwright.core.inputs import read_source
from kernelwright.trace.calls import find_calls

VERSION_HEADER = "#define HIP_VERSION_MAJOR 6\n#define HIP_VERSION_MINOR 2\n#define HIP_VERSION 60200000\n"
PROF_STR = "hipamd/include/hip/amd_detail/hip_prof_str.h"
# roctracer supplies a printer for every type; this one only has to compile.
PRINTER = """
#include <sstream>
namespace roctracer::hip_support::detail {
template <class T> std::ostream& operator<<(std::ostream& out, const T&) { return out; }
}
#define HIP_PROF_HIP_API_STRING 1
"""

failures = []


def report(what, holds, detail=""):
    print(f"{'ok  ' if holds else 'FAIL'} {what}{f': {detail}' if detail else ''}", flush=True)
    if not holds:
        failures.append(what)


def rows(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))


def build(what, work, code, flags, *, run=False, language="c++"):
    """Compile `code`, and with `run` return what it prints."""
    mode = ["-o", work / "program"] if run else ["-fsyntax-only"]
    command = ["g++", "-x", language, "-w", *flags, *mode, "-"]
    result = subprocess.run(command, input=code, capture_output=True, text=True)
    report(what, result.returncode == 0, result.stderr[:1500])
    return subprocess.check_output(work / "program", text=True) if run and not result.returncode else ""


def macro_uses(folder, macros, data_type, label_of):
    """Each traced definition's parameters around a use of its `INIT_` macro, which must then compile."""
    for path in sorted(folder.glob("*.cpp")):
        for index, call in enumerate(find_calls(read_source(path, strict=False), macros)):
            if label := label_of(call):
                parameters = ", ".join(f"{each.type} {each.name}" for each in call.definition.parameters)
                body = f"{data_type} d{{}}; INIT_CB_ARGS_DATA({label}, d);"
                yield f"void use_{path.stem}_{index}({parameters}) {{ {body} }}\n"


def check_2018(corpus, tree, work):
    header = tree / "include/hip/hip_runtime_api.h"
    options = {"language": "c++", "define": ["__HIP_PLATFORM_HCC__"], "include": [tree / "include"]}
    found = {function.name: function for function in trace.read_api(header, **options).functions}
    wanted = rows(corpus / "trace/hip_2018/apis.tsv")
    right = [
        row
        for row in wanted
        if row["name"] in found
        and [[each.written, each.name] for each in found[row["name"]].parameters] == json.loads(row["params"])
    ]
    report("2018 functions", right == wanted, f"{len(right)} of {len(wanted)}, among {len(found)}")

    sources = Path(shutil.copytree(tree / "src", work / "src"))
    before = trace.generate_header(header, style="hip-cbstr", sources=sources, **options)
    trace.plan_patch(header, sources, **options).apply()
    check_sites(rows(corpus / "trace/hip_2018/patch_sites.tsv"), tree, work)
    report("2018 second patch changes nothing", not trace.plan_patch(header, sources, **options).files)
    after = trace.generate_header(header, style="hip-cbstr", sources=sources, **options)
    report("2018 header is the same before and after the patch", before.text == after.text)

    uses = macro_uses(sources, r"HIP_INIT\w*_CB_API", "hip_cb_data_t", lambda call: call.first_word)
    main = """int main() { hip_cb_data_t d{}; void** ptr = 0; size_t sizeBytes = 64;
      INIT_CB_ARGS_DATA(hipMalloc, d); puts(hipApiString(HIP_API_ID_hipMalloc, &d)); }"""
    code = f'#include <stdio.h>\n#include "{header}"\n{after.text}{"".join(uses)}{main}'
    flags = ["-D__HIP_PLATFORM_HCC__", f"-I{tree / 'include'}"]
    shown = build("2018 header and every macro compile", work, code, flags, run=True).strip()
    report("2018 hipApiString", shown == "hipMalloc( ptr=0, size=64)", shown)

    published = {row["name"]: int(row["reference_id"]) for row in wanted if row["reference_id"].isdigit()}
    enum = "".join(f"HIP_API_ID_{name} = {number},\n" for name, number in published.items())
    (work / "old.h").write_text(f"enum hip_cb_id_t {{\n{enum}}};\n")
    ids = trace.generate_header(header, style="hip-cbstr", previous=work / "old.h", **options).ids
    report("2018 IDs are kept", published.items() <= ids.items(), f"{len(published)} of them")


def check_sites(sites, tree, work):
    """Makes each expected line from the table, so that every other byte is compared too."""
    right = 0
    for name in sorted({site["file"] for site in sites}):
        expected = (tree / name).read_bytes().split(b"\n")
        actual = (work / name).read_bytes().split(b"\n")
        for site in (site for site in sites if site["file"] == name):
            index = int(site["line"]) - 1
            if site["right_label"] != "-":
                labelled = f"_CB_API({site['right_label']}, ".encode()
                line = expected[index].replace(b"_API(", labelled, 1)
                expected[index] = line.replace(b", )", b")", 1).rstrip(b" ")
            right += expected[index] == actual[index]
        if expected != actual:
            report(f"2018 bytes of {name}", False)
    report("2018 sites", right == len(sites), f"{right} of {len(sites)}")


def check_rocm(corpus, hip, clr, work):
    header, sources = hip / "include/hip/hip_runtime_api.h", clr / "hipamd/src"
    (work / "hip").mkdir()
    (work / "hip/hip_version.h").write_text(VERSION_HEADER)
    include = [hip / "include", clr / "hipamd/include", work]
    options = {"define": ["__HIP_PLATFORM_AMD__"], "include": include}
    result = trace.generate_header(
        header, style="hip-prof-str", sources=sources, previous=clr / PROF_STR, **options
    )
    table = [row for row in rows(corpus / "trace/hip_ids/rocm-6.2.2.tsv") if "RESERVED" not in row["name"]]
    published = {row["name"]: int(row["id"]) for row in table if row["id"] != "0"}
    kept = sum(result.ids.get(name) == number for name, number in published.items())
    detail = f"{kept} of {len(published)}; {len(result.ids) - kept} more functions get one"
    report("6.2.2 IDs are kept", kept == len(published), detail)
    print("     warnings:", dict(Counter(each.code for each in result.warnings)))

    ours = work / "hip_prof_str.h"
    ours.write_text(result.text)
    breaks = trace.diff_headers(clr / PROF_STR, ours).breaks
    print("     members that differ:", [f"{each.name}: {each.detail}" for each in breaks])
    again = trace.generate_header(header, style="hip-prof-str", sources=sources, previous=ours, **options)
    report("6.2.2 header is a fixed point", again.text == result.text)
    flags = ["-D__HIP_PLATFORM_AMD__", *(f"-I{folder}" for folder in include)]
    check_rocm_compiles(clr, ours, flags, work)
    check_rocm_patch(header, sources, options, work)


def check_rocm_compiles(clr, ours, flags, work):
    build("6.2.2 header compiles as C", work, f'#include "{ours}"\n', flags, language="c")
    members = []
    for body, name in re.findall(r"struct \{\n([^}]*)\} (\w+);", (clr / PROF_STR).read_text()):
        members += [f"args.{name}.{member}" for member in re.findall(r"(\w+);", body)]
    prints = "".join(f"SHOW({member})" for member in [*members, "phase_data"])
    show = (
        '#define SHOW(m) printf("%zu %zu\\n", offsetof(hip_api_data_t, m), sizeof(((hip_api_data_t*)0)->m));'
    )
    layouts = []
    for who, path in (("published", clr / PROF_STR), ("our", ours)):
        code = f'{PRINTER}#include <stdio.h>\n#include "{path}"\n{show}\nint main() {{ {prints} }}'
        layouts.append(build(f"6.2.2 {who} header compiles as C++", work, code, flags, run=True))
    report("6.2.2 layout is the published one", layouts[0] == layouts[1], f"{len(members)} members")

    labels = set(re.findall(r"#define INIT_(\w+)_CB_ARGS_DATA\(cb_data\) \{ \\", ours.read_text()))
    uses = list(
        macro_uses(
            clr / "hipamd/src",
            r"HIP_INIT_API\w*",
            "hip_api_data_t",
            lambda call: call.first_word in labels and call.first_word,
        )
    )
    build(f"6.2.2 macros compile at {len(uses)} sites", work, f'#include "{ours}"\n{"".join(uses)}', flags)


def check_rocm_patch(header, sources, options, work):
    copy = Path(shutil.copytree(sources, work / "src"))
    first = trace.plan_patch(header, copy, **options)
    report("6.2.2 style is recognised", first.style == "hip-prof-str", f"{first.changed} labels to correct")
    first.apply()
    path = copy / "hip_event.cpp"
    right = path.read_bytes()
    path.write_bytes(re.sub(rb"HIP_INIT_API\(hipEventCreate\b", b"HIP_INIT_API(hipFree", right))
    repair = trace.plan_patch(header, copy, **options)
    repair.apply()
    report("6.2.2 wrong label is repaired", repair.changed == 1 and path.read_bytes() == right)


def check_moved_ids(corpus, work):
    for release in ("6.0.2", "6.1.2"):
        table = [row for row in rows(corpus / f"trace/hip_ids/rocm-{release}.tsv") if row["id"] != "0"]
        enum = "".join(f"HIP_API_ID_{row['name']} = {row['id']},\n" for row in table)
        (work / f"{release}.h").write_text(f"enum hip_api_id_t {{\n{enum}}};\n")
    changes = trace.diff_headers(work / "6.0.2.h", work / "6.1.2.h").changes
    moved = [change.name for change in changes if change.kind == "moved"]
    wanted = ["hipChooseDeviceR0600", "hipDrvGraphAddMemcpyNode", "hipExtGetLastError"]
    report("6.0.2 to 6.1.2 moved IDs", moved == wanted, ", ".join(moved))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("trees", type=Path)
    options = parser.parse_args()
    corpus, trees = options.corpus.resolve(), options.trees.resolve()
    with tempfile.TemporaryDirectory() as old, tempfile.TemporaryDirectory() as new:
        check_2018(corpus, trees / "hip-2018", Path(old))
        check_rocm(corpus, trees / "hip-6.2.2", trees / "clr-6.2.2", Path(new))
        check_moved_ids(corpus, Path(new))
    sys.exit(1 if failures else 0)


if __name__ == "__main__":
    main()
