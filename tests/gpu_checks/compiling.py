"""Compiles a kernel for a GPU that need not be there."""

from gpuvar.device.compiler import OPTIONS, definitions
from gpuvar.device.declarations import kernel_folder


def compile_report(source, kernel, architecture):
    """Whether the source compiles, and what NVRTC and its assembler say of it."""
    from cuda.bindings import nvrtc

    options = [*OPTIONS, *definitions(kernel), f"-I{kernel_folder()}", f"-arch={architecture}"]
    options += ["--ptxas-options=-v", "--no-cache"]
    _, program = nvrtc.nvrtcCreateProgram(source.encode(), b"kernel.cu", 0, [], [])
    (status,) = nvrtc.nvrtcCompileProgram(program, len(options), [o.encode() for o in options])
    log = bytearray(nvrtc.nvrtcGetProgramLogSize(program)[1])
    nvrtc.nvrtcGetProgramLog(program, log)
    nvrtc.nvrtcDestroyProgram(program)
    return status == nvrtc.nvrtcResult.NVRTC_SUCCESS, log.decode()
