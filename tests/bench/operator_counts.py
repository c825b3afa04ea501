"""Counts the operators of Keras's applications after `--auto`, and after TFLiteConverter."""

import argparse
import json
import sys
import tempfile
from pathlib import Path

from keras_applications import APPLICATIONS, converter_seconds, save, seeded
from own_daemon import onecc, own_daemon


def operators(model: Path) -> int:
    return int(sum(json.loads(onecc("inspect", model, "--json").stdout)["operators"].values()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", choices=APPLICATIONS, default=APPLICATIONS)
    parser.add_argument("--forms", nargs="+", default=["frozen", "saved", "keras"])
    args = parser.parse_args()
    print("| Model | Form | Imported | After `--auto` | TFLiteConverter |\n" + "|---" * 5 + "|")
    has_more = False
    for name in args.models:
        with tempfile.TemporaryDirectory() as files, own_daemon() as folder:
            for form, path in save(seeded(name)[0], name, Path(files)).items():
                if form not in args.forms:
                    continue
                models = [folder / it for it in ("raw.circle", "auto.circle", "converted.tflite")]
                onecc("import", "tf", "-i", path, "-o", models[0])
                onecc("optimize", "--auto", "-i", models[0], "-o", models[1])
                converter_seconds(form, path, folder)
                raw, ours, theirs = map(operators, models)
                print(f"| {name} | {form} | {raw} | {ours} | {theirs} |", flush=True)
                has_more |= ours > theirs
    sys.exit(has_more)


if __name__ == "__main__":
    main()
