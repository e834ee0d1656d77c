"""The check's verdicts on the labelled kernels in C. tests/bench/checking.py runs the rest too."""

from corpus import cpu, held_out
from corpus.judge import judge, surprises, tally


def test_no_wrong_kernel_passes_in_silence_and_right_ones_pass(daemon):
    problems = [*cpu.labelled_problems(), *held_out.labelled_problems()]
    outcomes = [each for problem in problems for each in judge(daemon, problem)]
    right, wrong = tally(outcomes, right=True), tally(outcomes, right=False)
    listed = "\n".join(surprises(outcomes))
    assert not wrong["passed"] and not right["failed"], listed
    assert wrong["failed"] >= 0.9 * wrong.total(), listed
    assert right["advised"] <= 0.05 * right.total(), listed
    assert right["warned"] <= 0.15 * right.total(), listed
