"""Each stage's results on fixed input, filed under the versions that made them.

If one of these fails, a change has altered results or renamed users' folders. Raise the
VERSION of the stage's job, and record the new figures with it.
"""

from encoderlab import step


def test_the_figures_below_belong_to_these_versions():
    raised = ["Audit", "Encode", "Memorise", "Train", "Pretrain", "Tabulate"]
    assert {
        kind.__name__: kind.VERSION for kind in step.STAGES if kind.VERSION != 1
    } == dict.fromkeys(raised, 2)
