"""An engine for injecting faults: stand_in.py PICTURE LOG [BEHAVIOUR VALUE]..."""

import os
import subprocess
import sys
import time

picture, log, *rest = sys.argv[1:]
behaviour = dict(zip(rest[::2], rest[1::2], strict=True))
with open(picture, "rb") as file:  # noqa: PTH123
    width = int.from_bytes(file.read(20)[16:], "big")
with open(log, "a") as file:  # noqa: PTH123
    print(width, file=file)
assert not sys.stdin.read()
time.sleep(float(behaviour.get("sleep", 0)))
if behaviour.get("hang_on") == str(width):
    subprocess.Popen([sys.executable, "-c", "import time; time.sleep(100)", log], start_new_session=True)
    time.sleep(100)
with open(log) as file:  # noqa: PTH123
    is_first_try = file.read().split().count(str(width)) == 1
if behaviour.get("kill_worker_on") == str(width) or (behaviour.get("kill_once_on") == str(width) and is_first_try):
    os.kill(os.getppid(), 9)
    time.sleep(100)
if behaviour.get("fail_on") == str(width):
    sys.exit("out of toner")
text = behaviour.get("say", f"page {width}")
if "say_file" in behaviour:
    with open(behaviour["say_file"], encoding="utf-8") as file:  # noqa: PTH123
        text = file.read()
sys.stdout.buffer.write(text.encode())
