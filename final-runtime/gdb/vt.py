"""Adds `vt threads` to gdb, which lists the parked virtual threads with their stacks.

Load it with `source vt.py`. It only reads memory. The program needs full debug information.
"""

import struct

import gdb
import gdb.unwinder

# The value of the constant with this name in src/rt/task/state.rs.
PARKED = 2

LIBRARIES = ("final_runtime::", "std::", "core::", "alloc::", "__rust")

# The stack pointer, the frame pointer and the program counter, in the order of `Registers`.
REGISTERS = {"i386:x86-64": ("rsp", "rbp", "rip"), "aarch64": ("sp", "x29", "pc")}


def variant(value):
    """The name and the contents of the variant that an enum holds."""
    field = next(it for it in value.type.fields() if it.name and not it.artificial)
    return field.name, value[field]


def some(option):
    name, contents = variant(option)
    return contents["__0"] if name == "Some" else None


def find(value, is_wanted):
    """Looks through wrappers, such as cells and locks, for a value of the wanted type."""
    if is_wanted(value.type):
        return value
    if value.type.code == gdb.TYPE_CODE_STRUCT:
        for field in value.type.fields():
            found = find(value[field], is_wanted)
            if found is not None:
                return found
    return None


def inside(value, prefix):
    return find(value, lambda kind: (kind.name or "").startswith(prefix))


def number(value):
    return int(find(value, lambda kind: kind.code == gdb.TYPE_CODE_INT))


def pointer(value):
    return find(value, lambda kind: kind.code == gdb.TYPE_CODE_PTR)


def text(address, length):
    return gdb.selected_inferior().read_memory(address, length).tobytes().decode()


def schedulers():
    """Each runtime's watchdog has its scheduler as an argument."""
    found = {}
    for thread in gdb.selected_inferior().threads():
        thread.switch()
        frame = gdb.newest_frame()
        while frame is not None:
            if (frame.name() or "").endswith("watchdog::watch"):
                scheduler = frame.read_var("scheduler")
                if not scheduler.is_optimized_out:
                    found[int(scheduler)] = scheduler.dereference()
            frame = frame.older()
    return found.values()


def headers(scheduler):
    shards = scheduler["registry"]["__0"]
    for shard in range(int(shards["length"])):
        entries = inside(shards["data_ptr"][shard], "slab::Slab<")["entries"]
        first = pointer(entries).cast(entries.type.template_argument(0).pointer())
        for slot in range(int(entries["len"])):
            name, entry = variant(first[slot])
            if name == "Occupied":
                yield pointer(entry).dereference()["header"]


def saved_registers(header):
    """Gives None for a compact thread, whose frames may be elsewhere."""
    core = inside(header["core"], "final_runtime::rt::task::header::Core")
    _, continuation = variant(some(core["continuation"])["__0"])
    stackful = continuation["__0"]
    stack = inside(stackful["stack"], "final_runtime::rt::continuation::stackful::StackRef")
    if variant(stack)[0] != "Own":
        return None
    address = int(some(stackful["suspension"])["innermost"])
    return struct.unpack("3Q", gdb.selected_inferior().read_memory(address, 24))


def title(header):
    metadata = header["metadata"]
    options = some(metadata["options"])
    name = None if options is None else some(options.dereference()["name"])
    quoted = "" if name is None else f" {text(pointer(name), int(name['vec']['len']))!r}"
    return f"#{number(metadata['id'])}{quoted}"


def own_part(lines):
    """Leaves out the frames of std and of the runtime at both ends, as a thread dump does."""
    own = [at for at, line in enumerate(lines) if not line.lstrip().startswith(LIBRARIES)]
    return lines[own[0] : own[-1] + 1] if own else lines


def innermost_real_frame():
    """gdb shows an inlined function as a frame, but asks no unwinder about it."""
    frame = gdb.newest_frame()
    while frame.type() == gdb.INLINE_FRAME:
        frame = frame.older()
    return frame


class FrameId:
    def __init__(self, sp, pc):
        self.sp, self.pc = sp, pc


class Detour(gdb.unwinder.Unwinder):
    """Tells gdb that a parked thread's innermost frame has called the present one."""

    def __init__(self):
        super().__init__("vt")
        self.registers, self.level = None, 0

    def __call__(self, frame):
        if self.registers is None or frame.level() != self.level:
            return None
        names = REGISTERS[frame.architecture().name()]
        values = [frame.read_register(name) for name in names]
        info = frame.create_unwind_info(FrameId(values[0], values[2]))
        for name, present, saved in zip(names, values, self.registers):
            info.add_saved_register(name, gdb.Value(struct.pack("Q", saved), present.type))
        return info

    def stack(self, registers):
        """The lines of the backtrace that starts from `registers`."""
        self.level = innermost_real_frame().level()
        self.registers = registers
        gdb.invalidate_cached_frames()
        try:
            lines, frame = [], innermost_real_frame().older()
            # Beyond corosensei's frames are those of a carrier that has gone on to other work.
            while frame is not None and not (frame.name() or "").startswith("corosensei::"):
                place = frame.find_sal()
                at = f" at {place.symtab.filename}:{place.line}" if place.symtab else ""
                name = frame.name() or hex(frame.pc())
                lines.append(f"    {name.split('<')[0] or name}{at}")
                frame = frame.older()
            return "\n".join(own_part(lines))
        finally:
            self.registers = None
            gdb.invalidate_cached_frames()


class Threads(gdb.Command):
    """List the parked virtual threads. Those with the same stack share one copy of it."""

    def __init__(self):
        super().__init__("vt threads", gdb.COMMAND_STACK)
        self.detour = Detour()
        gdb.unwinder.register_unwinder(None, self.detour, replace=True)

    def invoke(self, argument, from_tty):
        selected, groups = gdb.selected_thread(), {}
        if selected is None:
            raise gdb.GdbError("The program is not running.")
        try:
            runtimes = schedulers()
            selected.switch()
            if not runtimes:
                raise gdb.GdbError("No runtime with carriers and debug information was found.")
            for header in (it for runtime in runtimes for it in headers(runtime)):
                if number(header["state"]["park"]) == PARKED:
                    registers = saved_registers(header)
                    stack = self.detour.stack(registers) if registers else "    (compact)"
                    groups.setdefault(stack, []).append(title(header))
        finally:
            selected.switch()
        print(f"parked virtual threads: {sum(map(len, groups.values()))}")
        for stack, titles in groups.items():
            print(f"\n{', '.join(titles)}\n{stack}")


gdb.Command("vt", gdb.COMMAND_STACK, prefix=True)
Threads()
