"""Prints a generated file of layer/vk/src from Vulkan's registry.

    python3 scripts/edge.py $VKMEND_TOOLS/share/vulkan/registry/vk.xml commands|logged|pointers
"""

import re
import sys
import xml.etree.ElementTree as ET
from collections.abc import Callable, Iterator

from registry import ABIS, Registry, for_vulkan, table

# The layer has every core command, every command that can stand in a render pass, and those of these.
EXTENSIONS = {
    "VK_EXT_debug_utils", "VK_EXT_shader_module_identifier", "VK_EXT_shader_object", "VK_KHR_acceleration_structure",
    "VK_KHR_display_swapchain", "VK_KHR_external_fence_fd", "VK_KHR_external_semaphore_fd", "VK_KHR_ray_tracing_pipeline", "VK_KHR_surface",
    "VK_KHR_swapchain",
}  # fmt: skip
OTHER_COMMANDS = {"vkGetAndroidHardwareBufferPropertiesANDROID", "vkWriteResourceDescriptorsEXT"}
# Vendors whose GPUs are in no phone.
DESKTOP = ("AMDX", "INTEL", "NV", "NVX")
# Their commands draw, dispatch or bind in ways that the runtime cannot follow.
NOT_LOGGED = {
    "VK_EXT_custom_resolve", "VK_EXT_descriptor_heap", "VK_EXT_device_generated_commands",
    "VK_HUAWEI_subpass_shading", "VK_QCOM_tile_shading",
}  # fmt: skip
BEGIN_A_PASS = {"vkCmdBeginRenderPass", "vkCmdBeginRenderPass2", "vkCmdBeginRendering"}
PRIMITIVES = {
    "void": "c_void", "char": "c_char", "int": "c_int", "float": "f32", "size_t": "usize", "int32_t": "i32",
    "uint16_t": "u16", "uint32_t": "u32", "uint64_t": "u64",
}  # fmt: skip


def snake_case(name: str) -> str:
    words = re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", name).lower()
    return {"type": "ty"}.get(words, words)


def declaration(element: ET.Element) -> str:
    return (element.text or "") + "".join(
        ("" if part.tag == "comment" else part.text or "") + (part.tail or "") for part in element
    )


class Edge(Registry):
    def __init__(self, path: str) -> None:
        super().__init__(path)
        commands = for_vulkan(self.root.findall("commands/command"))
        self.commands = {it.findtext("proto/name", ""): it for it in commands if not it.get("alias")}
        self.aliased = {it.attrib["name"]: it.attrib["alias"] for it in commands if it.get("alias")}
        # The versions and extensions that bring each command, under any of its names.
        self.bringers: dict[str, list[ET.Element]] = {name: [] for name in self.commands}
        self.spellings: dict[str, set[str]] = {name: set() for name in self.commands}
        for source in self.versions + self.extensions:
            for required in for_vulkan(source.findall("require")):
                for spelling in (it.attrib["name"] for it in required.findall("command")):
                    self.bringers[self.aliased.get(spelling, spelling)].append(source)
                    self.spellings[self.aliased.get(spelling, spelling)].add(spelling)

    def is_in_pass(self, command: str) -> bool:
        return self.commands[command].get("renderpass") in ("inside", "both")

    def is_logged(self, command: str) -> bool:
        return command in BEGIN_A_PASS or (
            self.is_in_pass(command)
            and not command.endswith(DESKTOP)
            and any(it.attrib["name"] not in NOT_LOGGED for it in self.bringers[command])
        )

    def is_outside(self, command: str) -> bool:
        """Whether it is a core command that stands only outside render passes."""
        is_core = any(it.tag == "feature" for it in self.bringers[command])
        return is_core and command.startswith("vkCmd") and not self.is_logged(command)

    def is_tagged(self, name: str) -> bool:
        return self.types[name].find("member[name='pNext']") is not None

    def rust_name(self, name: str) -> str:
        """ash is older than Vulkan 1.4, and has that version's types under their extensions' names."""
        name = self.canonical(name)
        if {it.get("number") for it in self.sources[name] if it.tag == "feature"} == {"1.4"}:
            name = max(alias for alias, it in self.types.items() if it.get("alias") == name)
        return PRIMITIVES.get(name) or name.removeprefix("Vk").replace("FlagBits", "Flags")

    def rust_type(self, element: ET.Element, lifetime: str) -> str:
        text, name = declaration(element), self.canonical(element.findtext("type", ""))
        rust = self.rust_name(name) + (lifetime if self.is_tagged(name) else "")
        if length := re.search(r"\[(\d+)\]", text):
            return f"*const [{rust}; {length[1]}]"
        return ("*const " if text.startswith("const") else "*mut ") * text.count("*") + rust

    def copy_of(self, parameter: ET.Element) -> str:
        """The method of `Copier` that copies what a parameter points to, with its other arguments."""
        if not re.search(r"[*\[]", declaration(parameter)):
            return ""
        name, length = self.canonical(parameter.findtext("type", "")), snake_case(parameter.get("len", "1"))
        if name == "VkSampleMask":
            return " = sample_mask(samples)"
        if stride := parameter.get("stride"):
            return f" = strided({length}, {stride})"
        if name == "void":
            return f" = bytes({length})" if parameter.get("len") else " = opaque()"
        return f" = {'structures' if self.is_tagged(name) else 'array'}({length})"

    def line(self, command: str, logged: bool) -> str:
        parameters = for_vulkan(self.commands[command].findall("param"))
        listed = ", ".join(
            f"{snake_case(it.findtext('name', ''))}: {self.rust_type(it, '<' + chr(39) + 'a>' if logged else '')}"
            + (self.copy_of(it) if logged else "")
            for it in parameters[logged:]
        )
        names = " | ".join([command, *sorted(self.spellings[command] - {command})])
        returned = self.commands[command].findtext("proto/type", "")
        result = "" if logged else " -> " + ("()" if returned == "void" else self.rust_name(returned))
        if parameters[0].findtext("type") not in ("VkDevice", "VkQueue", "VkCommandBuffer"):
            kind = "instance"
        elif all(it.get("type") == "instance" for it in self.bringers[command]):
            kind = "optional"
        elif any(self.rust_type(it, "") == "f32" for it in parameters):
            kind = "floats"
        else:
            kind = "device"
        return f"    {kind} {snake_case(command[2:])}: {names} ({listed}){result};"

    def unlogged_commands(self) -> Iterator[str]:
        for command, bringers in sorted(self.bringers.items()):
            is_wanted = any(it.tag == "feature" or it.attrib["name"] in EXTENSIONS for it in bringers)
            if (is_wanted or command in OTHER_COMMANDS) and not self.is_in_pass(command):
                yield from [] if self.is_logged(command) or self.is_outside(command) else [self.line(command, logged=False)]

    def extensions_with(self, is_such: Callable[[str], bool]) -> Iterator[str]:
        """Those that bring such a command."""
        found = set()
        for extension in self.extensions:
            for required in for_vulkan(extension.findall("require")):
                commands = (self.aliased.get(it.attrib["name"], it.attrib["name"]) for it in required.findall("command"))
                if any(map(is_such, commands)):
                    # Extended dynamic state has a command for some vendors' extensions, if those are there.
                    vendors = [it for it in re.findall(r"\w+", required.get("depends", "")) if it.split("_")[1] in DESKTOP]
                    found.update(vendors or [extension.attrib["name"]])
        return (f'"{name}"' for name in sorted(found))

    def pointers(self, name: str, start: tuple[int, ...] = (0,) * len(ABIS)) -> list[str]:
        """What a structure at `start` points to. One that cannot be copied raises LookupError."""
        elements = for_vulkan(self.types[name].findall("member"))
        offsets = zip(*(self.layout(name, abi)[0] for abi in ABIS), strict=True)
        members = {
            member.name: (member, element, [a + b for a, b in zip(start, at, strict=True)])
            for member, element, at in zip(self.members(name), elements, offsets, strict=True)
        }
        found = []
        for member, element, at in members.values():
            if not member.pointer and self.has_pointers(member.type):
                if member.count > 1 or self.types[member.type].get("category") == "union":
                    raise LookupError(name)
                found += self.pointers(member.type, tuple(at))
            elif member.pointer and member.name != "pNext":
                text, length = declaration(element), element.get("len")
                if not text.startswith("const") or text.count("*") > 1 or (member.type == "void" and not length):
                    raise LookupError(name)
                if length in (None, "null-terminated"):
                    count = "Terminated" if length else "One"
                else:
                    counter, _, counter_at = members[length or ""]
                    count = f"{ {'uint32_t': 'count', 'size_t': 'size'}[counter.type] }({counter_at})"
                sizes = [1 if member.type == "void" else self.shape(member.type, abi)[0] for abi in ABIS]
                inner = "Tagged" if self.is_tagged(member.type) else f"Plain(&[{', '.join(self.pointers(member.type))}])"
                found.append(f"{'maybe' if element.get('noautovalidity') else 'p'}({at}, {sizes}, {count}, {inner})")
        return found

    def structures_with_pointers(self) -> Iterator[str]:
        for tag, name in self.tagged():
            if self.has_pointers(name) and not name.endswith(DESKTOP) and "Video" not in name:
                try:
                    yield f"({tag}, &[{', '.join(self.pointers(name))}])"
                except LookupError:
                    continue


def main() -> None:
    edge, part = Edge(sys.argv[1]), sys.argv[2]
    print("// Written by scripts/edge.py from vk.xml, which is copyright The Khronos Group Inc.")
    print("// (Apache-2.0 OR MIT).")
    if part == "commands":
        print("declare! {", *edge.unlogged_commands(), "}", sep="\n")
    elif part == "logged":
        print("logged! {")
        for place, is_there in (("Inside", edge.is_logged), ("Outside", edge.is_outside)):
            print(*(f"    {place} {edge.line(it, logged=True).lstrip()}" for it in sorted(edge.commands) if is_there(it)), sep="\n")
        print("}\n/// The device extensions that have a command for render passes which is not a [`Command`].")
        unlogged = edge.extensions_with(lambda it: edge.is_in_pass(it) and not edge.is_logged(it))
        table("UNLOGGED_IN_PASSES", "&str", unlogged, 3)
        print("/// The extensions that have any command for command buffers which is not.")
        unlogged = edge.extensions_with(lambda it: it[:5] == "vkCmd" and not (edge.is_logged(it) or edge.is_outside(it)))
        table("UNLOGGED_ANYWHERE", "&str", unlogged, 3)
    else:
        table("POINTERS", "(i32, &[Pointer])", edge.structures_with_pointers())


if __name__ == "__main__":
    main()
