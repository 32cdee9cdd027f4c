"""Run OpenCL pipelines on NumPy arrays.

    blur = clpipe.load("blur.yaml")
    out = blur.run(photo=array, radius=3)["out"]
"""

try:
    from ._native import OnDevice, version as __version__
except ImportError as problem:
    raise ImportError(f"{problem}. clpipe needs the OpenCL loader, yaml-cpp, fmt, libpng and libjpeg, in the versions "
                      "that it was built with. On Debian or Ubuntu, install ocl-icd-opencl-dev libyaml-cpp-dev "
                      "libfmt-dev libpng-dev libjpeg-dev libclang-dev") from problem

from ._pipeline import Argument, Pipeline, Result, load, loads
from ._report import Broken, Diagnostic, Error, Invalid, Location, NoDevice, Remark, Report, Skipped, WrongResult

__all__ = ["Argument", "Broken", "Diagnostic", "Error", "Invalid", "Location", "NoDevice", "OnDevice", "Pipeline",
           "Remark", "Report", "Result", "Skipped", "WrongResult", "__version__", "load", "loads"]
