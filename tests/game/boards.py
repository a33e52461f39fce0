"""Boards for the tests."""

from batman_env import Board

GOTHAM = Board.default()

# Manholes side by side and beside a Start, two Battle Spaces that touch, a Battle Space on the
# sidewalk, an island that only links reach, and a link that goes round a shaft.
HARBOUR = Board.from_text('''
name = "Harbour"
links = [[0, 57], [10, 33], [2, 31], [20, 64], [65, 45]]

sidewalk = """
1MMo.o.2o.B
o.#o#o#o#o.
.oM.3.o.M.4
"""

underground = """
oGGo.o.o.o#
.o#BB.PP.o#
o.G.o.o.Go#
#.#########
o.o.o.B##o.
"""
''')


def open_square(width, height):
    """A board with no walls, and a manhole every few steps."""
    marks = ["1", "2", "3", "4", "B", *("o.M.o.."[i % 7] for i in range(width * height - 5))]
    rows = ["".join(marks[start : start + width]) for start in range(0, len(marks), width)]
    sidewalk = "\n".join(rows)
    underground = sidewalk.translate(str.maketrans("1234M", "....G"))
    return f'sidewalk = """\n{sidewalk}\n"""\nunderground = """\n{underground}\n"""\n'
