"""Prints the versions installed beside this Python, as constraints for this Python alone."""

import subprocess
import sys

command = [sys.executable, "-m", "pip", "list", "--format=freeze", "--exclude-editable"]
print("# Known-good versions, written by `make constraints`.")
for line in subprocess.check_output(command, text=True).split():
    print(f'{line}; python_version == "{sys.version_info[0]}.{sys.version_info[1]}"')
