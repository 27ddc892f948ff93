"""Does seeded things to the files under the current folder, and prints all that it sees."""

import errno
import os
import random
import shutil
import stat
import sys

NAMES = ["a", "b", "c", "é x"]
choose = random.Random(int(sys.argv[1]))
top = os.getcwd()


def path():
    parts = choose.choices(NAMES, k=choose.choice([1, 1, 2, 2, 3]))
    return os.path.join(choose.choice([".", top]), *parts)


def write(name, mode):
    with open(name, mode) as file:
        file.write(str(choose.random()))


def read(name):
    with open(name) as file:
        return file.read()


def describe(name):
    status = os.stat(name, follow_symlinks=choose.random() < 0.7)
    return stat.filemode(status.st_mode)[0], status.st_size if stat.S_ISREG(status.st_mode) else None


def visit(name):
    os.chdir(name)
    try:
        write("here", "a")
        return sorted(os.listdir())
    finally:
        os.chdir(top)


def tree(folder):
    entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    return {
        each.name: os.readlink(each) if each.is_symlink() else tree(each) if each.is_dir() else read(each)
        for each in entries
    }


DEEDS = [
    lambda: write(path(), choose.choice(["w", "a", "x", "r+"])),
    lambda: read(path()),
    lambda: describe(path()),
    lambda: sorted(os.listdir(path())),
    lambda: visit(path()),
    lambda: os.mkdir(path()),
    lambda: os.makedirs(path(), exist_ok=True),
    lambda: os.remove(path()),
    lambda: os.rmdir(path()),
    lambda: shutil.rmtree(path()) if choose.random() < 0.3 else None,
    lambda: os.replace(path(), path()),
    lambda: os.replace(path(), path()),
    lambda: os.symlink(choose.choice(NAMES), path()),
    lambda: os.truncate(path(), 3),
    lambda: os.chmod(path(), 0o750),
    lambda: os.utime(path()),
    lambda: bool(shutil.copyfile(path(), path())),
    lambda: describe(path()),
    lambda: read(path()),
]

for _ in range(150):
    index = choose.randrange(len(DEEDS))
    try:
        print(index, DEEDS[index]())
    except OSError as error:
        # Where a rename is wrong in two ways, either error is right.
        print(index, "fails" if index in (10, 11) else errno.errorcode.get(error.errno))
print(tree("."))
