"""Times `trace api`, `header`, `patch` and `diff`, beside GCC and HIP's two generators."""

import re
import shlex
import shutil
import sys

from harness import REPOSITORY, main

from kernelwright import trace

MINIBLAS = REPOSITORY / "examples/miniblas"
# HIP 6.2.2 has about this many functions.
REAL_SIZE = 400


def add_arguments(parser):
    parser.add_argument("--rocm-python", help="a Python with CppHeaderParser, to time ROCm's own generator")


def flags(options):
    words = [f"-I{folder}" for folder in options.get("include", ())]
    words += [f"-D{macro}" for macro in options.get("define", ())]
    return words + (["-x", options["language"]] if "language" in options else [])


def every_verb(bench, name, header, sources, style, options, *, previous=None, peer=None, rounds=5):
    output = bench.scratch / "out.h"
    words = flags(options)
    # GCC lists declarations only for C; for C++ its peer is a parse that lists nothing.
    listing = [] if options.get("language") == "c++" else ["-x", "c", "-aux-info", bench.scratch / "list"]
    gcc = (
        f"gcc {'-aux-info' if listing else '-fsyntax-only'}",
        ["gcc", "-fsyntax-only", *words, *listing, header],
    )
    bench.command(f"`trace api`, {name}", ["trace", "api", header, *words], peer=gcc, rounds=rounds)
    bench.call(f"`read_api`, {name}", lambda: trace.read_api(header, **options), rounds=rounds)

    styled = {"style": style, "sources": sources, **options}
    words += ["--style", style, *(["--prefix", options["prefix"]] if "prefix" in options else [])]
    command = ["trace", "header", header, *words, "--sources", sources, "-o", output]
    command += ["--previous", previous] if previous else []
    bench.command(f"`trace header`, {name}", command, peer=peer, cwd=bench.scratch, rounds=rounds)
    bench.call(
        f"`generate_header`, {name}",
        lambda: trace.generate_header(header, previous=previous, **styled),
        rounds=rounds,
    )
    command = ["trace", "patch", header, sources, *words, "--diff"]
    bench.command(f"`trace patch --diff`, {name}", command, rounds=rounds)
    bench.call(f"`plan_patch`, {name}", lambda: trace.plan_patch(header, **styled), rounds=rounds)

    command = ["trace", "diff", header, header, *flags(options)]
    bench.command(f"`trace diff` of API headers, {name}", command, rounds=rounds)
    bench.command(
        f"`trace diff` of generated headers, {name}", ["trace", "diff", output, output], rounds=rounds
    )
    bench.call(f"`diff_headers` of those, {name}", lambda: trace.diff_headers(output, output), rounds=rounds)


def hip_2018(bench):
    tree = bench.trees / "hip-2018"
    peer = None
    if bench.reference:
        # The program is Python 2, with one slip of syntax. It rewrites sources, so it gets a copy.
        text = (bench.reference / "hip_prof_gen.py").read_text().replace("||", "or")
        (program := bench.scratch / "hip_prof_gen.py").write_text(
            re.sub(r"print (>>sys.stderr, )?(.*)", r"print(\2)", text).replace(";)", ")")
        )
        copy = shutil.copytree(tree / "src", bench.scratch / "src-2018")
        declarations = tree / "include/hip/hcc_detail/hip_runtime_api.h"
        peer = ("hip_prof_gen.py of 2018", [sys.executable, program, declarations, copy])
    options = {"language": "c++", "define": ["__HIP_PLATFORM_HCC__"], "include": [tree / "include"]}
    header = tree / "include/hip/hip_runtime_api.h"
    every_verb(bench, "HIP 2018", header, tree / "src", "hip-cbstr", options, peer=peer, rounds=3)


def rocm(bench):
    hip, clr = bench.trees / "hip-6.2.2/include", bench.trees / "clr-6.2.2/hipamd"
    (version := bench.scratch / "version/hip").mkdir(parents=True)
    (version / "hip_version.h").write_text("#define HIP_VERSION_MAJOR 6\n")
    options = {"define": ["__HIP_PLATFORM_AMD__"], "include": [hip, clr / "include", version.parent]}
    header, detail = hip / "hip/hip_runtime_api.h", clr / "include/hip/amd_detail"
    previous = detail / "hip_prof_str.h"
    peer = None
    if python := bench.options.rocm_python:
        preprocess = [
            "cc",
            "-E",
            *flags(options),
            "-DHIP_INCLUDE_HIP_HIP_RUNTIME_PT_API_H=1",
            "-include",
            header,
        ]
        preprocess += [detail / "amd_hip_gl_interop.h", "-o", "api.i"]
        generate = [
            python,
            clr / "src/hip_prof_gen.py",
            "-t",
            "--priv",
            "api.i",
            clr / "src",
            previous,
            "./theirs.h",
        ]
        script = " && ".join(shlex.join(map(str, step)) for step in (preprocess, generate))
        peer = ("`cc -E` and ROCm's generator", ["sh", "-c", script])
    every_verb(
        bench,
        "HIP 6.2.2",
        header,
        clr / "src",
        "hip-prof-str",
        options,
        previous=previous,
        peer=peer,
        rounds=3,
    )


def ten_times(bench):
    (sources := bench.scratch / "large").mkdir()
    declarations, definitions = [], []
    for index in range(10 * REAL_SIZE):
        head = (
            f"int hipCall{index}(struct s{index}* info, const char* name, unsigned flags, enum e{index} mode)"
        )
        declarations.append(
            f"struct s{index} {{ int a, b; }}; enum e{index} {{ A{index}, B{index} }}; {head};\n"
        )
        body = "  if (flags) { work(info, name); }\n" * 20
        definitions.append(f"{head} {{\n  HIP_INIT_API(hipCall{index}, info, name, flags, mode);\n{body}}}\n")
    (header := bench.scratch / "large.h").write_text("".join(declarations))
    (sources / "large.cpp").write_text("".join(definitions))
    every_verb(bench, f"{10 * REAL_SIZE:,} functions", header, sources, "hip-prof-str", {}, rounds=2)


def run(bench):
    every_verb(
        bench, "miniblas", MINIBLAS / "include/miniblas.h", MINIBLAS / "src", "plain", {"prefix": "mb_"}
    )
    for job, tree in ((hip_2018, "hip-2018"), (rocm, "clr-6.2.2")):
        if bench.trees and (bench.trees / tree).is_dir():
            job(bench)
        else:
            bench.skip(tree, "--trees")
    ten_times(bench)


if __name__ == "__main__":
    main(run, add_arguments)
