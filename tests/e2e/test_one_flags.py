"""Every command and flag of ONE, under ONE's names."""

import json
import os
import re
import shlex
import sys

import pytest
from programs import BUILD, SHARED, User
from vendors import (
    FUSED_NAME,
    compile_models,
    install_here,
    own_prefix,
    run_alias,
    write_models,
)

SHEET = SHARED / "spec/onecc-cli.md"
COMMANDS = """build import import-tf import-tflite import-bcq import-onnx import-pytorch optimize
    quantize pack partition codegen profile infer init create-quant-dataset resize"""
TOOLS = ["onecc", *(f"one-{name}" for name in COMMANDS.split())]
GRAPH = "-i pair.pb -o o.circle -I left,right -O score -s 1,2:1,2"
ONNX = "one-import-onnx -i net.onnx -o o.circle"
OPTIMIZE = "one-optimize -i net.circle -o o.circle"
QUANTIZE = "one-quantize -i net.circle -o o.circle -d calib.h5"
EDIT = "one-quantize -i net.q8.circle -o o.circle"
AMPQ = f"{QUANTIZE} --ampq --granularity channel"
NO_EFFECT = "has no effect"

# A command line, and a pattern for what it prints, logs, or makes: the text of o.circle, and the
# names of the files. A third item is an exit status other than 0.
WALK = [
    ("onecc --config all.cfg --verbose", "accepted as job"),
    ("onecc -V -Call.cfg -O1 -b npu", r"--fuse_instnorm[\s\S]*npu-compile <x>"),
    ("onecc -C all.cfg -O Mine --backend npu", "--fold_cast"),
    ("onecc -C all.cfg -O 'M ine'", "blank", 2),
    ("onecc -C all.cfg -T t", "<--target> <t> <x>"),
    ("onecc -C all.cfg --target t -W flow.json", "-W has no effect"),
    ("onecc --workflow flow.json", "npu-compile <flow>"),
    ("onecc partition --input_file net.circle --part_file x.part", "net.conn.ini"),
    ("one-build -C all.cfg -O1", "--fuse_instnorm"),
    ("one-import tflite --input_p net.tflite --output_path=o.circle", "CONV_2D"),
    ("one-import tflite -C all.cfg -S mine", "o.circle.log"),
    ("one-import-tflite -C all.cfg --section mine --input_path net.tflite", "TANH"),
    (f"one-import-tf {GRAPH} --v1 --graph_def --save_intermediate", "o.tflite"),
    (f"one-import-tf {GRAPH} --v2", NO_EFFECT),
    (f"one-import-tf {GRAPH} --v1 --v2", "exclude each other", 2),
    (f"one-import-tf {GRAPH} --converter_version v2 --model_format graph_def", r"f32\[1, 2\]"),
    (f"one-import-tf {GRAPH} --saved_model", "not saved_model", 1),
    (f"one-import-tf {GRAPH} --keras_model", "not keras_model", 1),
    (
        "one-import-bcq --v1 -i pair.pb -o o.circle --input_arrays right,left"
        " --output_arrays score --input_shapes 3:3",
        r"input right: f32\[3\]\s+input left",
    ),
    (f"{ONNX} -I c -O y", "input c"),
    (f"{ONNX} --converter_version v2 --model_format saved_model", NO_EFFECT),
    (f"{ONNX} --save_intermediate", NO_EFFECT),
    (f"{ONNX} --force_ext", NO_EFFECT),
    (f"{ONNX} --disable_ext", NO_EFFECT),
    (
        f"{ONNX} --unroll_rnn --unroll_lstm --keep_io_order"
        " --experimental_disable_batchmatmul_unfold",
        "input x",
    ),
    (f"{ONNX} --input_shapes [1,3,4,6] --output_shapes [1,3,4]", "cannot become", 1),
    (
        "one-import-pytorch -i a.pth -o o.circle -p a.py -s 1,3 -t float32 --python_path a.py"
        " --input_shapes 1 --input_types int64 --unroll_rnn --unroll_lstm --save_intermediate"
        " --converter_version v2 --model_format saved_model",
        "torch.onnx.export",
        2,
    ),
    (f"{OPTIMIZE} -p --O1 --change_outputs bent", "output bent"),
    (f"{OPTIMIZE} --generate_profile_data -O Mine", "--fold_cast"),
    (f"{QUANTIZE} -f hdf5 -p --input_dtype float32 --quantized_dtype uint8", "input image: u8"),
    (
        f"{QUANTIZE} --input_data calib.txt --input_data_format filelist --granularity channel",
        r"q\(\[",
    ),
    (
        f"{QUANTIZE} --input_model_dtype float32 --quantized_dtype int16 --granularity layer",
        "needs --granularity channel",
        1,
    ),
    (f"{QUANTIZE} --mode percentile --min_percentile 0 --max_percentile 100", "u8"),
    (f"{QUANTIZE} --min_percentile low", "number", 2),
    (f"{QUANTIZE} --mode moving_average --moving_avg_batch 2 --moving_avg_const 0.5", "u8"),
    (f"{QUANTIZE} --input_type float32 --output_type int16 --TF-style_maxpool", "image: f32"),
    (f"{QUANTIZE} --granularity channel --quant_config mix.json", "i16"),
    (f"{QUANTIZE} --save_intermediate --save_min_max", "net.minmax_recorded.circle"),
    (
        f"{QUANTIZE} --evaluate_result --test_data calib.h5 --print_mae --print_mape --print_mpeir"
        " --print_mse --print_top1_match --print_top5_match",
        r"(?is)(?=.*MAE)(?=.*MAPE)(?=.*MPEIR)(?=.*MSE)(?=.*top-?1)(?=.*top-?5)",
    ),
    (f"{EDIT} --force_quantparam --tensor_name image --scale 0.5 --zero_point 7", r"q\(0.5, 7\)"),
    (f"{EDIT} --force_quantparam --tensor_name image --scale 0.5", "zero_point", 2),
    (
        f"{EDIT} --copy_quantparam --src_tensor_name bent --dst_tensor_name image",
        r"image: u8\S+ \S+ \S+ \S+ q\(0.0078",
    ),
    (f"{EDIT} --fake_quantize", "DEQUANTIZE"),
    (
        f"{EDIT} -i net.i8.circle --requantize --input_model_dtype int8 --quantized_dtype uint8",
        "image: u8",
    ),
    (f"{AMPQ} --ampq_qerror_ratio 0 --ampq_algorithm bisection --bisection_type i16_front", "i16"),
    (f"{AMPQ} --ampq_bisection_visq gone.json", "gone.json", 1),
    (
        f"{AMPQ} --ampq_algorithm pattern --u8_layernorm_with_s16_variance"
        " --u8_softmax_with_s16_sub_exp",
        "u8",
    ),
    ("one-pack -i net.circle -o pkg", "pkg/net/metadata/MANIFEST"),
    ("one-pack -i small.bin -o pkg", "pkg/small/small.bin"),
    ("one-pack -i bare -o pkg", "extension", 1),
    (
        "one-partition --work_path . --input_file net.circle --part_file x.part"
        " --backends dsp,npu --default dsp",
        "net.00002_dsp.circle",
    ),
    ("one-codegen -b npu -T t -- -V", "npu-compile <--target> <t> <-V>"),
    ("one-codegen --backend npu --target t -x 1", "npu-compile <--target> <t> <-x> <1>"),
    ("one-codegen -b npu", "needs its arguments", 2),
    ("one-profile -b npu -T t small.bin", "npu-profile <--target> <t> <small.bin>"),
    ("one-infer -d npu-infer --post-process 'after.py 1' -- a", r"npu-infer <a>\nafter 1"),
    ("one-infer --driver npu-infer --backend npu", "either", 2),
    ("one-infer -b npu -- a", "npu-infer <a>"),
    ("one-init -i net.tflite -o new.cfg -b npu -m tflite -- -x", "npu-init <-x>"),
    (
        "one-init --input_path net.onnx --output_path new.cfg --backend npu --model_type onnx"
        " --convert_nchw_to_nhwc --nchw_to_nhwc_input_shape --nchw_to_nhwc_output_shape",
        "new.cfg",
    ),
    ("one-create-quant-dataset -i numpy -l numpy.txt -p made.h5", "made.h5"),
    (
        "one-create-quant-dataset --input_data_format rawdata --data_list calib.txt"
        " --output_path made.h5",
        "made.h5",
    ),
    ("one-resize -i net.circle -o o.circle -s [2,4,4,3]", r"f32\[2, 4, 4, 3\]"),
]


@pytest.fixture(scope="module")
def user(tmp_path_factory):
    user = User(tmp_path_factory.mktemp("flags").resolve())
    user.environment["PATH"] += ":" + os.path.dirname(sys.executable)
    write_models(user)
    compile_models(user)
    run_alias(user, QUANTIZE, "--quantized_dtype=int8", "-o", "net.i8.circle")
    install_here(user, "npu-compile", "npu-profile", "npu-infer", "npu-init")
    user.write(own_prefix(user) / "optimization/OMine.cfg", "[one-optimize]\nfold_cast=True\n")
    paths = "input_path=net.{}\noutput_path=o.circle\n"
    user.write(
        "all.cfg",
        "[one-build]\none-optimize=True\none-codegen=True\n[one-codegen]\nbackend=npu\ncommand=x\n"
        f"[one-optimize]\n{paths.format('circle')}[mine]\n{paths.format('tflite')}",
    )
    step = {"one-cmd": "one-codegen", "commands": {"backend": "npu", "command": "flow"}}
    user.write("flow.json", json.dumps({"workflows": ["w"], "w": {"steps": ["s"], "s": step}}))
    layer = {"name": FUSED_NAME, "dtype": "int16", "granularity": "channel"}
    user.write("mix.json", json.dumps({"layers": [layer]}))
    table = "[partition]\nbackends=cpu,npu\ndefault=cpu\ncomply=opcode\n[OPCODE]\nCONV_2D=npu\n"
    user.write("x.part", table)
    user.write("numpy.txt", "x.npy\n")
    user.write("after.py", "import sys\nprint('after', *sys.argv[1:])\n")
    user.write("small.bin", "an NPU's code")
    (user.folder / "bare").write_bytes((user.folder / "net.circle").read_bytes())
    yield user
    user.end_programs()


@pytest.mark.parametrize("row", WALK, ids=lambda row: row[0][-60:])
def test_a_flag_has_its_effect(user, row):
    line, pattern, *status = row
    before = user.files()
    program, *words = shlex.split(line)
    result = run_alias(user, program, *words, status=status[0] if status else 0)
    made = sorted(user.files() - before, reverse=True)
    seen = (user.folder / "o.circle.log").read_text() if "o.circle.log" in made else ""
    seen += result.stdout + result.stderr + "\n".join(made)
    if "o.circle" in made:
        seen += user.onecc("inspect", "o.circle", "--text").stdout
    for path in (user.folder / name for name in made):
        path.rmdir() if path.is_dir() else path.unlink()
    assert re.search(pattern, seen), seen


@pytest.mark.parametrize("tool", TOOLS)
def test_each_tool_has_help_a_version_and_ones_form_of_errors(user, tool):
    for flag in ("-h", "--help"):
        assert run_alias(user, tool, flag).stdout.startswith("usage: ")
    for flag in ("-v", "--version"):
        assert re.fullmatch(rf"{tool} version \d+\.\d+\.\d+\n", run_alias(user, tool, flag).stdout)
    assert re.match(rf"usage: .*\n{tool}: error: ", run_alias(user, tool, status=2).stderr)


@pytest.mark.skipif(not SHEET.exists(), reason="needs ../shared")
def test_the_walk_has_every_flag_and_command_of_the_sheet():
    sheet = SHEET.read_text().partition("## 3. cfg files")[0]
    walked = {word.partition("=")[0] for row in WALK for word in row[0].split()}
    walked |= {"-h", "--help", "-v", "--version"}
    # Those that only explain the syntax, and the stems of names that the sheet abbreviates.
    examples = {"--key", "-Cfile", "--print_", "--nchw_to_nhwc_"}
    flags = set(re.findall(r"(?<=[`/ ])--?[A-Za-z][\w-]*", sheet))
    assert len(flags) > 90 and flags - walked <= examples
    assert set(re.findall(r"\bone-[a-z-]*[a-z]\b(?!-)", sheet)) <= set(TOOLS)
    assert {path.name for path in BUILD.glob("bin/one-*")} == set(TOOLS[1:])


@pytest.mark.skipif(not SHEET.exists(), reason="needs ../shared")
def test_each_pass_of_ones_is_a_switch(user):
    passes = re.findall(
        r"^\| ([a-z]+_[a-z_0-9]+) \|", SHEET.with_name("passes.md").read_text(), re.M
    )
    switches = [f"--{name}" for name in passes if name != "change_outputs"]
    run_alias(user, "one-optimize -i net.circle -o all.circle", *switches)
    logged = (user.folder / "all.circle.log").read_text().split()
    assert len(switches) > 60 and set(switches) <= set(logged)
