"""Prints src/Native.cs: the structs, callbacks and calls of chunkvault.h, as C# declares them."""

import re
from pathlib import Path

HEADER = Path(__file__).parent.parent / "c/include/chunkvault.h"

PLAIN_TYPES = {
    "void": "void",
    # The marshaller would widen a bool to four bytes.
    "bool": "byte",
    "uint8_t": "byte",
    "int16_t": "short",
    "uint16_t": "ushort",
    "int32_t": "int",
    "uint32_t": "uint",
    "int64_t": "long",
    "uint64_t": "ulong",
    "size_t": "UIntPtr",
    "float": "float",
    "double": "double",
    "CvStatus": "Status",
}
ARRAY_PARAMETERS = {"CvText": "byte[]", "CvIn": "ref byte", "CvOut": "ref byte"}
KEYWORDS = {"event", "sealed"}

# Users see these structs, so they are written by hand. A test compares their sizes with C's.
PUBLIC_STRUCTS = {
    "CvBrush", "CvCoord", "CvCounters", "CvHead", "CvLayout", "CvOrientation", "CvPoint", "CvPruned",
    "CvApplied", "CvHit", "CvTypes", "CvViewEvent", "CvVoxelBox", "CvWorldPosition",
}
RENAMED_STRUCTS = {"CvBytes": "Bytes", "CvTypes": "PageTypes"}

# C# always opens with options, and is not called back to write or to hear of a save.
LEFT_OUT = {"cv_open", "cv_write", "CvWork", "cv_commit_on_durable", "CvDurableCallback"}

# These calls have a second form, in which one parameter has another type.
OVERLOADS = {
    # A handle is an object, which a tick must not make, and which cannot stand for what is lent.
    "cv_begin": ("tx", "out IntPtr"),
    "cv_tx_commit": ("commit", "out IntPtr"),
    "cv_commit_revision": ("commit", "IntPtr"),
    "cv_commit_wait_durable": ("commit", "IntPtr"),
    "cv_chunk_keep": ("chunk", "IntPtr"),
    "cv_record_copy": ("record", "IntPtr"),
    "cv_record_assign": ("record", "IntPtr"),
    # A ref cannot be null.
    "cv_tx_set_override": ("voxel", "IntPtr"),
    # Only a span gives the first byte of wider values, and some frameworks have no spans.
    "cv_chunk_resolved_types": ("types", "[Out] ushort[]"),
    "cv_cursor_set_solid": ("types", "ushort[]"),
    "cv_filter_actors": ("actors", "ulong[]"),
    "cv_filter_types": ("types", "ushort[]"),
}

TEMPLATE = """\
// Generated from chunkvault.h by bindings/csharp/generate_native.py. Do not edit.

// The library fills the structs' fields, which the compiler cannot see.
#pragma warning disable 649

using System;
using System.Runtime.InteropServices;

namespace ChunkVault
{{
{structs}
    /// <summary>
    /// Text goes in as UTF-8 with a NUL, a C bool is a byte, and an array is its first byte.
    ///
    /// Each call is made in a finally block, which puts off Thread.Abort. One that strikes on the way into
    /// or out of native code can crash Mono, and one in a callback skips the library's frames.
    /// </summary>
    internal static class Native
    {{
#if CHUNKVAULT_STATIC || (UNITY_IOS && !UNITY_EDITOR)
        const string Library = "__Internal";
#else
        const string Library = "chunkvault_c";
#endif
        const CallingConvention C = CallingConvention.Cdecl;

{delegates}

{wrappers}

        static class Imports
        {{
{imports}
        }}
    }}
}}"""


def read_header() -> str:
    text = re.sub(r"//.*|\bstruct (?=Cv\w+ +[*a-z])", "", HEADER.read_text(encoding="utf-8"))
    return re.sub(r"([,(])\n +", r"\1 ", text)


SOURCE = read_header()
HANDLES = set(re.findall(r"typedef struct (\w+) \1;", SOURCE))
STRUCTS: dict[str, str] = dict(re.findall(r"typedef struct (\w+) \{(.*?)\}", SOURCE, re.DOTALL))
CALLBACKS = {name: (result, listed) for result, name, listed in re.findall(r"typedef (\w+) \(\*(\w+)\)\((.*)\);", SOURCE)}
CALLS = {name: (result, listed) for result, name, listed in re.findall(r"^(\w.*)\b(cv_\w+)\((.*)\);", SOURCE, re.MULTILINE)}


def declarations(listed: str) -> list[tuple[str, str]]:
    """The type and the name of each parameter or field. An array's name ends in its length."""
    return re.findall(r"(\w[\w ]* \**)(\w+(?:\[\d+\])?) *(?:[,;]|$)", listed)


def base_of(c_type: str) -> str:
    return c_type.removeprefix("const ").strip(" *")


def pascal_case(name: str) -> str:
    return "".join(word.capitalize() for word in name.split("_"))


def parameter_name(name: str) -> str:
    return "@" + name if name in KEYWORDS else name[0] + pascal_case(name)[1:]


def value_type(c_type: str) -> str:
    """A type that needs no marshalling, as in a struct or a callback."""
    base = base_of(c_type)
    if "*" in c_type or base == "CvText" or base in CALLBACKS:
        return "IntPtr"
    if base in STRUCTS:
        prefix = "" if base in PUBLIC_STRUCTS else "Native"
        return RENAMED_STRUCTS.get(base, prefix + base.removeprefix("Cv"))
    return PLAIN_TYPES[base]


def result_type(c_type: str) -> str:
    base = base_of(c_type)
    return base.removeprefix("Cv") + "Handle" if base in HANDLES else value_type(c_type)


def delegate_name(callback: str) -> str:
    """The visitors of one item share a delegate, so that one method serves them all."""
    result, listed = CALLBACKS[callback]
    shape = [value_type(c_type) for c_type, _ in declarations(listed)]
    return "Visitor" if result == "bool" and shape == ["IntPtr", "IntPtr"] else callback.removeprefix("Cv")


def parameter_type(call: str, c_type: str) -> str:
    base = base_of(c_type)
    if base in ARRAY_PARAMETERS:
        return ARRAY_PARAMETERS[base]
    if base in CALLBACKS:
        return delegate_name(base)
    if base in HANDLES:
        # A handle that is being released can no longer be marshalled.
        if call.endswith("_free"):
            return "IntPtr"
        return ("out " if "**" in c_type else "") + result_type(c_type)
    if "*" in c_type and base != "void":
        return ("ref " if c_type.startswith("const ") else "out ") + value_type(base)
    return value_type(c_type)


def signature(result: str, name: str, types: dict[str, str]) -> str:
    listed = ", ".join(f"{kind} {parameter_name(parameter)}" for parameter, kind in types.items())
    return f"{result} {name}({listed})"


def struct(name: str) -> str:
    lines = ["[StructLayout(LayoutKind.Sequential)]", f"internal partial struct {value_type(name)}", "{"]
    for c_type, declared in declarations(STRUCTS[name]):
        field, _, length = pascal_case(declared).rstrip("]").partition("[")
        # An array in a struct would need unsafe code, or marshalling.
        fields = [f"{field}{index}" for index in range(int(length))] if length else [field]
        lines.append(f"    public {value_type(c_type)} {', '.join(fields)};")
    return "".join(f"    {line}\n" for line in [*lines, "}"])


def delegate(callback: str) -> str:
    result, listed = CALLBACKS[callback]
    name = delegate_name(callback)
    types = {parameter: value_type(c_type) for c_type, parameter in declarations(listed)}
    if name == "Visitor":
        types = {"user": "IntPtr", "item": "IntPtr"}
    return f"        [UnmanagedFunctionPointer(C)] internal delegate {signature(value_type(result), name, types)};"


def forms(call: str) -> list[dict[str, str]]:
    """The types of a call's parameters by their names, for each of its overloads."""
    types = {parameter: parameter_type(call, c_type) for c_type, parameter in declarations(CALLS[call][1])}
    if call not in OVERLOADS:
        return [types]
    parameter, other_type = OVERLOADS[call]
    if parameter not in types:
        raise SystemExit(f"{call} has no parameter `{parameter}` to overload")
    return [types, types | {parameter: other_type}]


def extern(call: str, types: dict[str, str]) -> str:
    declared = signature(result_type(CALLS[call][0]), call, types)
    return f"            [DllImport(Library, CallingConvention = C)] internal static extern {declared};"


def argument(parameter: str, kind: str) -> str:
    return (kind[:4] if kind.startswith(("ref ", "out ")) else "") + parameter_name(parameter)


def wrapper(call: str, types: dict[str, str]) -> str:
    result = result_type(CALLS[call][0])
    made = f"Imports.{call}({', '.join(argument(parameter, kind) for parameter, kind in types.items())});"
    if result == "void":
        body = f"try {{ }} finally {{ {made} }}"
    else:
        body = f"{result} result; try {{ }} finally {{ result = {made} }} return result;"
    return f"        internal static {signature(result, call, types)}\n        {{ {body} }}"


imported = [(call, types) for call in CALLS if call not in LEFT_OUT for types in forms(call)]
print(
    TEMPLATE.format(
        structs="\n".join(struct(name) for name in STRUCTS if name not in PUBLIC_STRUCTS),
        delegates="\n".join(sorted({delegate(name) for name in CALLBACKS if name not in LEFT_OUT})),
        wrappers="\n".join(wrapper(call, types) for call, types in imported),
        imports="\n".join(extern(call, types) for call, types in imported),
    )
)
