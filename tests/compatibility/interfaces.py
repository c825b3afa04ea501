"""What programs may rely on, as sets of lines. A release must keep all earlier ones' lines."""

import re
import subprocess

from programs import BUILD, ONECC, ONED
from team import protocol_files


def protocol():
    """Each method, field and enumerator. The workers' messages never leave one program."""

    def of_enums(enums):
        return {f"{it.full_name}.{key.name} = {key.number}" for it in enums for key in it.values}

    def of_message(message):
        lines = of_enums(message.enum_types)
        for field in message.fields:
            kind = field.message_type or field.enum_type
            words = [field.number, kind.full_name if kind else f"type {field.type}"]
            words += ["repeated"] * field.is_repeated
            lines.add(f"{field.full_name} = " + ", ".join(map(str, words)))
        return lines.union(*map(of_message, message.nested_types))

    lines = set()
    for file in protocol_files():
        if file.name.endswith("/worker.proto"):
            continue
        lines |= of_enums(file.enum_types_by_name.values())
        lines = lines.union(*map(of_message, file.message_types_by_name.values()))
        for method in (it for service in file.services_by_name.values() for it in service.methods):
            request = "stream " * method.client_streaming + method.input_type.full_name
            reply = "stream " * method.server_streaming + method.output_type.full_name
            lines.add(f"{method.full_name}({request}) returns {reply}")
    return lines


def symbols():
    lines = set()
    for library in ("libnnfw-dev.so", "libneuralnetworks.so", "liboned-client.so"):
        words = ["nm", "--dynamic", "--defined-only", "--just-symbols", BUILD / "lib" / library]
        lines |= {f"{library} {it}" for it in subprocess.check_output(words, text=True).split()}
    return lines


def flags():
    def of_command(program, *words):
        text = subprocess.check_output([program, *words, "--help"], text=True)
        commands, _, options = text.partition("\nexamples:")[0].partition("\noptions:")
        typed = " ".join([program.name, *words])
        rows = re.findall(r"^  (?:(-\w), )?(--[\w-]+)", options, re.MULTILINE)
        lines = {f"{typed} {letter} {name}".replace("  ", " ") for letter, name in rows}
        lines |= {f"{typed} {name}" for _, name in rows}
        children = re.findall(r"^  ([a-z][\w-]*)", commands, re.MULTILINE)
        return lines.union(*(of_command(program, *words, child) for child in children))

    return of_command(ONECC) | of_command(ONED)


INTERFACES = {"protocol": protocol, "symbols": symbols, "flags": flags}
