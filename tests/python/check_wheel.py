"""Run by `./dev check-wheel` in each new environment: the package and its command work there."""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import stoker as sk

package, command = Path(sk.__file__).parent, Path(sys.prefix, "bin", "stoker")
assert package.is_relative_to(sys.prefix), package

Path("photos").mkdir()
Path("photos/grey.ppm").write_bytes(b"P6 4 4 255\n" + bytes([51]) * 48)
pipeline = sk.read_folder("photos").decode_image().resize(size=2).normalize()
(batch,) = sk.Loader(pipeline.map(lambda image: image * 2))
assert abs(batch["image"][0] - 0.4).max() < 1e-6
pipeline.save("job.json")
subprocess.run([command, "run", "job.json", "--output", "batches"], check=True)
assert list(Path("batches").glob("*/image.npy"))

info = json.loads(subprocess.check_output([command, "info", "--json"]))
assert info["version"] == sk.__version__
assert info["module_folders"] == sk.info()["module_folders"] == [str(package / "lib" / "stoker-0")]
libraries = {path.name.partition(".")[0] for path in (package / "lib").glob("*.so*")}
assert libraries == {"libstoker"}, libraries

described = package / "lib" / "pkgconfig" / "stoker.pc"
flags = shlex.split(
    subprocess.getoutput(f"pkg-config --cflags --libs {shlex.quote(str(described))}")
)
subprocess.run(["cc", "-shared", "-fPIC", "plugin.c", "-o", "example.so", *flags], check=True)
os.environ["STOKER_MODULE_PATH"] = os.getcwd()
assert sk.Pipeline().binarize().apply(image=b"\x00\xc8")["image"].tolist() == [0, 255]

modules = sorted(path.stem for path in (package / "lib" / "stoker-0").glob("*.so"))
print(f"Stoker {sk.__version__} works, with the modules: {', '.join(modules) or 'none'}")
