"""Calls are seen however the program comes by the function."""

import shutil

import pytest
from support.lab import PROGRAMS


@pytest.mark.parametrize("scene", [["dlsym", "liblab.so"], ["local"], ["deepbind"], ["namespace"]])
def test_a_library_that_is_loaded_later(lab, scene):
    assert lab.record("loader", *scene).counts() == {"lab_add": 1}


@pytest.mark.parametrize("flag", ["-fno-plt", "-Wl,-z,now", "-no-pie"])
def test_each_way_of_linking(native, flag):
    program = native.build(f"client{flag}", "client.c", "-llab", "-O0", flag)
    assert native.record(program, "nested").counts()["lab_add"] == 3


def test_a_wheels_renamed_copy(native, work):
    copy = shutil.copy(native.library, work / "liblab-0a1b2c3d.so.1.0")
    assert native.record("loader", "dlsym", copy).counts() == {"lab_add": 1}


def test_a_library_with_only_the_older_hash_table(native):
    flags = ["-Wl,--hash-style=sysv", f"-Wl,--version-script={PROGRAMS}/lab.map"]
    assert native.record("loader", "dlsym", native.build("liblab-sysv.so", "lab.c", *flags)).counts() == {
        "lab_add": 1
    }


def test_reloading_uses_the_same_stubs_again(native):
    run = native.record("loader", "reload")
    assert (run.counts(), run.report().warnings) == ({"lab_add": 600}, ())


def test_an_old_symbol_version_keeps_its_own_prototype_and_no_pointer_of_it_is_read(lab):
    old, new = lab.record("client", "versions").calls()
    assert (old.result, new.result, new.arguments) == (19, 3, {"text": "new"})
    assert old.arguments["text"] != "old"


def test_a_function_that_the_loader_chooses(lab):
    assert [call.result for call in lab.record("client", "indirect").calls()] == [6, 9]


def test_addresses_stay_equal_and_lead_to_their_library(lab):
    assert lab.record("client", "addresses").counts() == {"lab_add": 1}


def test_a_resolvers_result_is_known_by_its_address_before_its_name(lab):
    run = lab.record("client", "resolver", resolver="lab_resolve")
    assert [(call.function, call.arguments) for call in run.calls(exclude="lab_resolve")] == [
        ("lab_alloc", {"size": 10}),
        ("lab_alloc_v2", {"size": 20, "flags": 3}),
        ("lab_private", {"a": 30}),
    ]
    assert run.report().coverage.undeclared == ("lab_secret",)


def test_an_excluded_resolver_still_leads_to_the_others(lab):
    run = lab.record("client", "resolver", resolver="lab_resolve", exclude=["lab_resolve", "lab_alloc_v2"])
    assert run.counts() == {"lab_alloc": 1, "lab_private": 1}


def test_patterns_choose_the_functions(native):
    run = native.record("client", "nested", only="lab_tail*", exclude="*_call")
    assert run.counts() == {"lab_tail": 1}


def test_a_script_that_replaces_ld_preload_is_still_traced(native):
    assert native.record("client", "fork", without=["LD_PRELOAD"]).counts()["lab_add"] == 50_000


def test_the_c_library_itself(native, write):
    declared = "int atoi(const char *text), __sigsetjmp(void *, int), strcmp(const char *, const char *);"
    header = write("libc.h", declared)
    program = native.build("client-plain", "client.c", "-llab", "-O0", "-fno-builtin")
    run = native.record(program, "longjmp", 3, header=header, library="libc.so.6")
    assert [(call.arguments, call.result) for call in run.calls(only="atoi")] == [({"text": "3"}, 3)]
    assert run.counts().keys() == {"atoi", "strcmp"}


def test_the_report_says_that_the_library_was_never_loaded(native):
    [found] = native.record("loader", "nothing").report().warnings
    assert (found.code, "`liblab.so*`" in found.message) == ("unseen-calls", True)


def test_a_static_program_is_named_before_and_after(native, write):
    program = native.build("static", write("main.c", "int main(void) { return 0; }"), "-static")
    assert ["linked statically" in found.message for found in native.prepare([program]).warnings] == [True]
    assert [found.message for found in native.record(program).report().warnings] == [
        "no process loaded the tracer"
    ]
