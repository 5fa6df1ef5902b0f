"""Prints layer/vk/src/registry.in, the facts that the layer takes from Vulkan's registry.

    python3 scripts/registry.py $VKMEND_TOOLS/share/vulkan/registry/vk.xml

With `names`, `format` or `capabilities` after the path, it prints the `.in` file of that name instead.
"""

import re
import sys
import textwrap
import xml.etree.ElementTree as ET
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

# The size of a pointer and the alignment of a 64-bit number: any 64-bit target, 32-bit Arm, x86.
ABIS = [(8, 8), (4, 8), (4, 4)]
SCALARS = {
    "char": 1, "uint8_t": 1, "int8_t": 1, "uint16_t": 2, "int16_t": 2, "uint32_t": 4,
    "int32_t": 4, "int": 4, "float": 4, "uint64_t": 8, "int64_t": 8, "double": 8,
}  # fmt: skip
Needs = list[tuple[int, frozenset[str]]]


@dataclass
class Member:
    name: str
    type: str
    pointer: bool
    count: int


def for_vulkan(elements: Iterable[ET.Element], key: str = "api") -> list[ET.Element]:
    return [it for it in elements if "vulkan" in it.get(key, "vulkan").split(",")]


def strings(names: Iterable[str]) -> str:
    return "&[" + ", ".join(f'"{name}"' for name in names) + "]"


def variants(kind: str, names: Iterable[str]) -> str:
    return "&[" + ", ".join(f"{kind}::{name}" for name in names) + "]"


def lowest_bits(widths: dict[str, int], word: int, size: int) -> dict[str, int]:
    """Where each component starts in a texel of `size` bits. `word` is 0 unless the format is packed."""
    if word * len(widths) == size:
        return {name: (index + 1) * word - width for index, (name, width) in enumerate(widths.items())}
    order = list(reversed(widths) if word else widths)
    return {name: sum(widths[lower] for lower in order[:index]) for index, name in enumerate(order)}


class Registry:
    def __init__(self, path: str) -> None:
        self.root = ET.parse(path).getroot()
        types = for_vulkan(self.root.findall("types/type"))
        self.types = {it.get("name") or it.findtext(".//name", ""): it for it in types}
        self.extensions = for_vulkan(self.root.findall("extensions/extension"), "supported")
        self.versions = for_vulkan(self.root.findall("feature"))
        self.numbers = {it.attrib["name"]: it.get("value") for it in self.root.iter("enum") if it.get("value")}
        self.tags = {name: int(value) for name, value in self.numbers.items() if value and value.isdigit()}
        # What each type comes with: minor versions of Vulkan, and extensions.
        self.sources: defaultdict[str, list[ET.Element]] = defaultdict(list)
        for source in self.versions + self.extensions:
            for enum in source.findall("require/enum[@offset]"):
                number = int(enum.get("extnumber") or source.attrib["number"])
                self.tags[enum.attrib["name"]] = 999_999_000 + number * 1000 + int(enum.attrib["offset"])
            for required in source.findall("require/type"):
                self.sources[self.canonical(required.attrib["name"])].append(source)

    def canonical(self, name: str) -> str:
        alias = self.types[name].get("alias") if name in self.types else None
        return self.canonical(alias) if alias else name

    def members(self, name: str) -> Iterator[Member]:
        for member in for_vulkan(self.types[name].findall("member")):
            text = (member.text or "") + "".join(
                ("" if part.tag == "comment" else part.text or "") + (part.tail or "") for part in member
            )
            count = 1
            for length in re.findall(r"\[(\w+)\]", text):
                count *= int(self.numbers.get(length) or length)
            yield Member(member.findtext("name", ""), self.canonical(member.findtext("type", "")), "*" in text, count)

    def shape(self, name: str, abi: tuple[int, int]) -> tuple[int, int]:
        """Size and alignment. A type of another platform's headers raises LookupError."""
        category = self.types[name].get("category")
        if category in ("struct", "union"):
            return self.layout(name, abi)[1:]
        if name in SCALARS:
            size = SCALARS[name]
        elif name == "size_t" or category == "funcpointer":
            size = abi[0]
        elif category == "handle":
            size = abi[0] if self.types[name].findtext("type") == "VK_DEFINE_HANDLE" else 8
        elif category == "enum" or name.startswith("StdVideo"):
            size = 8 if self.root.find(f"enums[@name='{name}'][@bitwidth='64']") is not None else 4
        else:
            base = self.types[name].findtext("type", "")
            return self.shape(base, abi)
        return size, min(size, abi[1])

    def layout(self, name: str, abi: tuple[int, int]) -> tuple[list[int], int, int]:
        """The members' offsets, the size and the alignment."""
        offsets, end, alignment = [], 0, 1
        for member in self.members(name):
            size, aligned = (abi[0], abi[0]) if member.pointer else self.shape(member.type, abi)
            offsets.append(0 if self.types[name].get("category") == "union" else -(-end // aligned) * aligned)
            end, alignment = max(end, offsets[-1] + size * member.count), max(alignment, aligned)
        return offsets, -(-end // alignment) * alignment, alignment

    def has_pointers(self, name: str) -> bool:
        return any(it.name != "pNext" if it.pointer else self.has_pointers(it.type) for it in self.members(name))

    def tagged(self) -> list[tuple[int, str]]:
        found = ((name, it.find("member[@values]")) for name, it in self.types.items() if name in self.sources)
        return sorted((self.tags[tag.attrib["values"]], name) for name, tag in found if tag is not None)

    def structures(self) -> Iterator[str]:
        for tag, name in self.tagged():
            try:
                sizes = [self.layout(name, abi)[1] for abi in ABIS]
            except LookupError:
                continue
            yield f"s({tag}, {sizes}, {str(not self.has_pointers(name)).lower()})"

    def numeric_members(self, name: str, arrays: bool) -> Iterator[str]:
        """Rows for the limits, whose arrays count, or for a structure of properties."""
        offsets = zip(*(self.layout(name, abi)[0] for abi in ABIS), strict=True)
        for member, at in zip(self.members(name), offsets, strict=True):
            if member.pointer or member.name == "sType" or (member.count > 1 and not arrays):
                continue
            size = self.shape(member.type, ABIS[0])[0]
            kind = {"float": "F32", "int32_t": "I32", "size_t": "Size"}.get(member.type, f"U{size * 8}")
            if size >= 4 and self.types[member.type].get("category") not in ("struct", "union"):
                yield f"m({'L' if arrays else 'P'}::{member.name}, {list(at)}, {kind}, {member.count})"

    def blocks(self, base: str) -> Iterator[tuple[str, str]]:
        for tag, name in self.tagged():
            sources = [it for it in self.sources[name] if not it.get("provisional")]
            if base in self.types[name].get("structextends", "").split(",") and sources:
                minor = min((it.attrib["number"][2:] for it in sources if it.tag == "feature"), default="NEVER")
                extensions = variants("E", sorted({it.attrib["name"] for it in sources if it.get("type") == "device"}))
                yield name, f"{tag}, {minor}, {extensions}"

    def features(self) -> Iterator[str]:
        for name, head in self.blocks("VkPhysicalDeviceFeatures2"):
            members = list(self.members(name))[2:]
            if all(member.type == "VkBool32" for member in members):
                yield f"block({head}, {variants('F', (member.name for member in members))})"

    def properties(self) -> Iterator[str]:
        for name, head in self.blocks("VkPhysicalDeviceProperties2"):
            yield f"block({head}, &[{', '.join(self.numeric_members(name, arrays=False))}])"

    def needs(self, tokens: list[str]) -> Needs:
        """A `depends` expression as alternatives, each a minor version with device extensions."""
        result: Needs = [(0, frozenset())]
        operator = "+"
        while tokens and (token := tokens.pop(0)) != ")":
            if token in "+,":
                operator = token
                continue
            if token == "(":
                term = self.needs(tokens)
            elif token.startswith("VK_VERSION_"):
                term = [(int(token.split("_")[-1]), frozenset())]
            else:
                device = self.root.find(f"extensions/extension[@name='{token}'][@type='device']")
                term = [(0, frozenset([token] if device is not None else []))]
            both = [(max(a[0], b[0]), a[1] | b[1]) for a in result for b in term]
            result = both if operator == "+" else result + term
        return result

    def device_extensions(self) -> Iterator[str]:
        # The registry disables what only a platform's loader may use, such as VK_ANDROID_native_buffer.
        # Its structures are left out, since the platform's own headers have more members.
        of_loaders = self.root.findall("extensions/extension[@supported='disabled'][@platform]")
        named = [it for it in of_loaders if "_extension_" not in it.attrib["name"]]
        for extension in sorted(self.extensions + named, key=lambda it: it.attrib["name"]):
            if extension.get("type") == "device":
                needs = self.needs(re.findall(r"[\w:]+|[+,()]", extension.get("depends", "")))
                needs = [] if (0, frozenset()) in needs else needs
                alternatives = [f"({minor}, {variants('E', sorted(others))})" for minor, others in needs]
                commands = strings(sorted({it.attrib["name"] for it in extension.findall("require/command")}))
                yield f"e(E::{extension.attrib['name']}, &[{', '.join(sorted(set(alternatives)))}], {commands})"

    def later_commands(self) -> Iterator[str]:
        for version in (it for it in self.versions if it.attrib["number"] != "1.0"):
            for name in sorted({it.attrib["name"] for it in version.findall("require/command")}):
                yield f'({version.attrib["number"][2:]}, "{name}")'

    def formats(self) -> Iterator[str]:
        for it in sorted(self.root.findall("formats/format"), key=lambda it: self.tags[it.attrib["name"]]):
            parts = {part.attrib["name"]: part.attrib for part in it.findall("component")}
            numeric = (parts.get("R") or next(iter(parts.values())))["numericFormat"].capitalize()
            head = f"{self.tags[it.attrib['name']]}, {it.attrib['blockSize']}, {numeric}"
            if it.get("blockExtent") or it.find("plane") is not None:
                yield f"b({head}, {[int(side) for side in it.get('blockExtent', '1,1').split(',')[:2]]})"
                continue
            bits = {name: int(part["bits"]) for name, part in parts.items()}
            if "D" in bits or "S" in bits:
                yield f"d({head}, {bits.get('D', 0)}, {bits.get('S', 0)})"
            else:
                starts = lowest_bits(bits, int(it.get("packed", 0)), int(it.attrib["blockSize"]) * 8)
                yield f"c({head}, {[bits.get(name, 0) for name in 'RGBA']}, {[starts.get(name, 0) for name in 'RGBA']})"

    def capabilities(self) -> Iterator[str]:
        """Each SPIR-V capability that is optional, and the names of which any allows it."""
        for capability in self.root.findall("spirvcapabilities/spirvcapability"):
            names = [
                it.get("member", "") if it.get("value") == "VK_TRUE"
                else it.get("feature") or it.get("version") or it.get("extension") or it.attrib["value"]
                for it in capability
            ]  # fmt: skip
            if "VK_VERSION_1_0" not in names:
                yield f'("{capability.attrib["name"]}", "{"|".join(dict.fromkeys(names))}")'


def table(name: str, element: str, rows: Iterable[str], in_a_line: int = 1) -> None:
    print(f"pub static {name}: &[{element}] = &[")
    listed = list(rows)
    for start in range(0, len(listed), in_a_line):
        print("   ", *(f"{row}," for row in listed[start : start + in_a_line]))
    print("];")


def enumeration(name: str, doc: str, rows: Iterable[str]) -> None:
    """Declares the names that `rows` use under the enumeration's initial."""
    names = sorted({it for row in rows for it in re.findall(rf"\b{name[0]}::(\w+)", row)})
    print(f"names! {{\n    /// {doc}\n    {name}:")
    print(textwrap.indent(textwrap.fill(" ".join(names), 156), "    ") + "\n}")


def main() -> None:
    registry = Registry(sys.argv[1])
    print("// Written by scripts/registry.py from vk.xml, which is copyright The Khronos Group Inc.")
    print("// (Apache-2.0 OR MIT).")
    if sys.argv[2:] == ["capabilities"]:
        table("CAPABILITIES", "(&str, &str)", registry.capabilities())
        return
    if sys.argv[2:] == ["format"]:
        table("FORMATS", "FormatFacts", registry.formats(), 4)
        return
    core_features = [f"F::{it.name}" for it in registry.members("VkPhysicalDeviceFeatures")]
    limits = registry.numeric_members("VkPhysicalDeviceLimits", arrays=True)
    if sys.argv[2:] == ["names"]:
        enumeration("Feature", "A member of any structure of features.", [*core_features, *registry.features()])
        enumeration("Limit", "A member of `VkPhysicalDeviceLimits`.", limits)
        enumeration("Property", "A number in a structure that extends the properties.", registry.properties())
        enumeration("Extension", "A device extension.", registry.device_extensions())
        return
    table("STRUCTURES", "Structure", registry.structures(), 4)
    table("CORE_FEATURES", "F", core_features, 4)
    table("LIMITS", "Member<L>", limits, 2)
    table("FEATURES", "Block<F>", registry.features())
    table("PROPERTIES", "Block<Member>", registry.properties())
    table("EXTENSIONS", "ExtensionFacts", registry.device_extensions())
    print("/// The commands that came after Vulkan 1.0, each with its minor version.")
    table("LATER_COMMANDS", "(u32, &str)", registry.later_commands(), 3)


if __name__ == "__main__":
    main()
