"""Options that several verbs share."""

from argparse import ArgumentParser, ArgumentTypeError


def add_output(parser: ArgumentParser, what: str = "the result", *, aliases: tuple[str, ...] = ()) -> None:
    """`-o`, for `Session.write`, with the options that a build rule needs."""
    text = f"write {what} here, if it changed (default: standard output)"
    parser.add_argument("-o", "--output", *aliases, metavar="FILE", help=text)
    add_build_options(parser)


def add_build_options(parser: ArgumentParser) -> None:
    """For a verb that names its outputs in another way."""
    add_check_flag(parser)
    parser.add_argument("--depfile", "-MF", metavar="FILE", help="list every input here, for Ninja or Make")
    text = "touch this file on success and make it the depfile's target, for Make"
    parser.add_argument("--stamp", metavar="FILE", help=text)


def add_check_flag(parser: ArgumentParser) -> None:
    parser.add_argument("--check", action="store_true", help="write nothing; exit 1 if an output is stale")


def add_project(parser: ArgumentParser) -> None:
    text = "a kernelwright.toml or its folder (default: the nearest one)"
    parser.add_argument("project", nargs="?", metavar="PROJECT", help=text)


def add_format(parser: ArgumentParser, *formats: str) -> None:
    """The first format is the default."""
    parser.add_argument("--format", choices=formats, default=formats[0], help="the form of the result")


def add_include(parser: ArgumentParser) -> None:
    text = "also search this folder for included files"
    parser.add_argument("-I", "--include", action="append", default=[], metavar="DIR", help=text)


def add_define(parser: ArgumentParser) -> None:
    text = "define a macro, as for a compiler"
    parser.add_argument("-D", "--define", action="append", default=[], metavar="NAME[=VALUE]", help=text)


def add_jobs(parser: ArgumentParser) -> None:
    text = "use at most N processes (default: all cores, if the job repays it)"
    parser.add_argument("-j", "--jobs", type=positive_integer, metavar="N", help=text)


def add_check_options(parser: ArgumentParser) -> None:
    """Makes the verb a check: its result is what it gives to `Session.report_findings`."""
    add_format(parser, "text", "json", "github", "sarif")
    parser.add_argument("-o", "--output", metavar="FILE", help="write the findings here")
    for name, text in (("--select", "report only these rules"), ("--ignore", "leave out these rules")):
        parser.add_argument(name, action="extend", type=comma_list, default=[], metavar="CODE,...", help=text)
    parser.add_argument("--strict", action="store_true", help="exit 1 on warnings too")
    parser.add_argument("--baseline", metavar="FILE", help="leave out the findings recorded in this file")
    parser.add_argument("--update-baseline", action="store_true", help="record today's findings in it")


def comma_list(text: str) -> list[str]:
    return [word.strip() for word in text.split(",") if word.strip()]


def positive_integer(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f"`{text}` is not a positive integer")
    return int(text)
