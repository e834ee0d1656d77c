"""Sources as people have them: host code, headers, and files saved in other ways.
NVRTC is real, and the driver is not."""

import json
import shutil
from pathlib import Path

import pytest

from support import MissingToolError
from support.cli import PROGRAMS, Cli
from support.client import multipart

ADD = ["--problem", "vector_add", "--alone", "n=1000", "--iterations", "2", "--warmup", "0"]
ADD += ["--timeout", "240"]


@pytest.fixture
def cli(fake_driver, tmp_path):
    # kgauge would pass over an NVRTC that is newer than this driver.
    newest = max(Path("/usr/local/cuda/lib64").glob("libnvrtc.so.1?"), default="")
    daemon = fake_driver.start(env={"KGAUGE_NVRTC": str(newest)})
    if not daemon.get("/devices").json["devices"][1]["features"]["nvrtc"]["available"]:
        raise MissingToolError("needs NVRTC")
    shutil.copytree(PROGRAMS, tmp_path, dirs_exist_ok=True)
    return Cli(tmp_path, daemon)


def edit(cli, name, old, new):
    text = (cli.folder / name).read_text()
    assert old in text
    cli.write(name, text.replace(old, new))
    return text[: text.index(old)].count("\n") + 1


def test_a_whole_program_and_its_header_run_with_no_manifest(cli):
    done = cli("run", "add.cu", *ADD, "--json")
    (result,) = done.json()["results"]
    assert (result["kernel"], result["verification"]["status"]) == ("vector_add/add", "passed")
    assert "my_vector_add<<<(ceil_div(n, block)), (block)>>>(a, b, c, n)" in done.err


@pytest.mark.parametrize(
    ("name", "old"), [("add.cu", "left[i], right[i]"), ("common.cuh", "a + b")]
)
def test_a_compiler_error_names_the_true_file_and_line(cli, name, old):
    line = edit(cli, name, old, old + " + missing")
    assert f"{name}({line}): error: " in cli("run", "add.cu", *ADD).expect(1)


def test_an_old_upload_that_fails_the_run_is_named_with_the_way_to_retire_it(cli):
    cli.write("broken.cu", cli.folder / "add.cu")
    edit(cli, "broken.cu", "left[i]", "missing")
    plugin = cli("plugin", "upload", "broken.cu", "--problem", "vector_add").expect()[:12]
    with_rivals = ["run", "add.cu", *(word for word in ADD if word != "--alone")]
    done = cli(*with_rivals)
    done.expect(1)
    assert f"kgauge plugin delete {plugin} retires it" in done.err
    cli("plugin", "delete", plugin).expect()
    assert "retires" not in cli(*with_rivals).err


def test_a_header_elsewhere_needs_include_and_is_named_when_missing(cli):
    cli.write("headers/common.cuh", cli.folder / "common.cuh")
    (cli.folder / "common.cuh").unlink()
    cli("init", "add.cu", "--problem", "vector_add", "--include", "headers").expect()
    assert "common.cuh" in cli("run", "add.cu", *ADD).expect(1)
    cli("run", "add.cu", *ADD, "--include", "headers").expect()


def test_a_header_is_part_of_the_id_and_can_be_sent_with_curl(cli):
    cli("init", "add.cu", "--problem", "vector_add").expect()
    first = cli("plugin", "upload", "add.cu").expect().strip()
    names = {"file": "add.cu", "manifest": "add.json", "header": "common.cuh"}
    body, headers = multipart([(k, v, (cli.folder / v).read_bytes()) for k, v in names.items()])
    assert cli.daemon.post("/plugins", body, headers=headers).expect(200)["id"] == first
    edit(cli, "common.cuh", "a + b", "b + a")
    assert cli("plugin", "upload", "add.cu").expect().strip() != first


def test_files_saved_on_windows_with_odd_names_give_the_same_result(cli):
    cli("init", "add.cu", "--problem", "vector_add").expect()
    for name, saved, encoding in [
        ("add.cu", "mon dossier/Addition é.CU", "utf-8-sig"),
        ("add.json", "mon dossier/Addition é.JSON", "utf-16"),
        ("common.cuh", "mon dossier/common.cuh", "utf-8-sig"),
    ]:
        cli.write(saved, (cli.folder / name).read_text().replace("\n", "\r\n").encode(encoding))
    (result,) = cli("run", "mon dossier/Addition é.CU", *ADD, "--json").json()["results"]
    assert (result["kernel"], result["verification"]["status"]) == ("vector_add/add", "passed")


def test_code_pasted_with_no_break_spaces_is_the_same_plugin(cli):
    def upload(space, quoted=" "):
        source = '#include "op.h"\n__global__ void vector_add(float *a, float *b, float *c, long n)'
        source += " { long i = 0 + blockIdx.x * blockDim.x + threadIdx.x; if (i < n) c[i] = SUM; }"
        header = "#define SUM a[i] + b[i]\n".replace(" ", space)
        cli.write("op.h", f'{header}#define TEXT "{quoted}"\n')
        done = cli("run", cli.write("pasted.cu", source.replace(" ", space)), *ADD, "--json")
        return done.json()["results"][0]["plugin"]

    assert upload("\u00a0") == upload(" ") != upload(" ", quoted="\u00a0")


def test_a_draft_leaves_a_built_in_namesake_alone(cli):
    cli.write("naive.cu", cli.folder / "add.cu")
    plugin = cli("plugin", "upload", "naive.cu", "--problem", "vector_add", "--json").json()
    assert plugin["kernels"] == ["vector_add/my_naive"]


def test_a_syntax_error_in_a_manifest_names_its_file_line_and_column(cli):
    cli.write("add.json", json.dumps({"name": "add", "variants": []}, indent=1).replace(",", ""))
    message = cli("run", "add.cu").refusal()
    assert "add.json" in message
    assert "line 3, column 2" in message


def test_a_plugin_in_a_folder_changes_with_its_header(cli, start_daemon):
    def version():
        plugins = daemon.get("/plugins").expect(200)["plugins"]
        return next(plugin["id"] for plugin in plugins if plugin["name"] == "vector_add-add")

    cli("init", "add.cu", "--problem", "vector_add").expect()
    daemon = start_daemon("--plugins", cli.folder)
    first = version()
    edit(cli, "common.cuh", "a + b", "b + a + 0")
    assert first != version() == cli("plugin", "upload", "add.cu").expect().strip()


def test_traits_enumerators_and_host_libraries_compile_with_no_warning(cli):
    source = """#include <limits>
        #include <stdint.h>
        #include <thrust/device_vector.h>
        enum class Mode { Plain, Clamped };
        template <class T, Mode mode = Mode::Clamped>
        __global__ void vector_add(const T *a, const T *b, T *c, uint32_t n) {
            uint32_t i = blockIdx.x * blockDim.x + threadIdx.x;
            if (i < n) c[i] = std::min(a[i] + b[i], std::numeric_limits<T>::max());
        }
        int main() { thrust::device_vector<float> unused(4); }"""
    done = cli("run", cli.write("traits.cu", source), *ADD, "--json")
    assert done.json()["results"][0]["verification"]["status"] == "passed"
    assert "vector_add<float, Mode::Clamped>" in done.err
    assert "redefinition" not in done.out
