"""Zips the extension with raygrad's wheels: python blender/package.py OUT.zip WHEEL..."""

import argparse
import json
import zipfile
from pathlib import Path

SOURCE = Path(__file__).with_name("raygrad_flames")


def package(target: Path, wheels: list[Path]) -> None:
    """Blender installs the wheel that suits its platform. It has NumPy, which is all that needs."""
    version = wheels[0].name.split("-")[1]
    names = json.dumps([f"./wheels/{wheel.name}" for wheel in wheels])
    manifest = (SOURCE / "blender_manifest.toml").read_text(encoding="utf-8")
    manifest = manifest.replace('version = "0.0.0"', f'version = "{version}"\nwheels = {names}')
    with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("blender_manifest.toml", manifest)
        for path in sorted(SOURCE.glob("*.py")):
            archive.write(path, path.name)
        for wheel in wheels:
            archive.write(wheel, f"wheels/{wheel.name}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target", type=Path)
    parser.add_argument("wheels", type=Path, nargs="+")
    package(**vars(parser.parse_args()))
