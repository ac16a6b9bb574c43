"""Everything that the API and the experiments use from the layers above them.

Imports otherwise point down. But a `Run` shows itself, has `frames`, and can `compare`, so this one
file reaches up. Each name loads when it is first used, as in `upward.show(run)`.
"""

from typing import TYPE_CHECKING

import lazy_loader

if TYPE_CHECKING:
    from agentnb.analysis.frames import ArmFrames as ArmFrames
    from agentnb.analysis.frames import Frames as Frames
    from agentnb.analysis.frames import StudyFrames as StudyFrames
    from agentnb.analysis.frames import messages_with as messages_with
    from agentnb.analysis.intervals import LEVEL as LEVEL
    from agentnb.analysis.intervals import Estimate as Estimate
    from agentnb.analysis.intervals import difference as difference
    from agentnb.analysis.intervals import estimate as estimate
    from agentnb.analysis.planning import plan as plan
    from agentnb.analysis.results import effect as effect
    from agentnb.analysis.results import effects as effects
    from agentnb.analysis.results import summary as summary
    from agentnb.analysis.state_changes import whole_diff as whole_diff
    from agentnb.experiments.arm import Arm as Arm
    from agentnb.experiments.compare import Forks as Forks
    from agentnb.experiments.compare import compare as compare
    from agentnb.experiments.compare import labelled_arms as labelled_arms
    from agentnb.experiments.compare import resample as resample
    from agentnb.experiments.comparison import Comparison as Comparison
    from agentnb.experiments.episode import User as User
    from agentnb.experiments.exploration import Exploration as Exploration
    from agentnb.experiments.exploration import explore as explore
    from agentnb.experiments.outcomes import Scorer as Scorer
    from agentnb.experiments.studies.saved import SavedStudy as SavedStudy
    from agentnb.experiments.studies.saved import open_study as open_study
    from agentnb.experiments.what_mattered import what_mattered as what_mattered
    from agentnb.widgets.display import as_html as as_html
    from agentnb.widgets.display import as_text as as_text
    from agentnb.widgets.display import show as show
    from agentnb.widgets.explorer.page import write_page as write_page
    from agentnb.widgets.live.widget import LiveTimeline as LiveTimeline
    from agentnb.widgets.study.page import write_report as write_report
else:
    __getattr__, _, _ = lazy_loader.attach(
        "agentnb",
        submod_attrs={
            "analysis.frames": ["ArmFrames", "Frames", "StudyFrames", "messages_with"],
            "analysis.intervals": ["LEVEL", "Estimate", "difference", "estimate"],
            "analysis.planning": ["plan"],
            "analysis.results": ["effect", "effects", "summary"],
            "analysis.state_changes": ["whole_diff"],
            "experiments.arm": ["Arm"],
            "experiments.compare": ["Forks", "compare", "labelled_arms", "resample"],
            "experiments.comparison": ["Comparison"],
            "experiments.episode": ["User"],
            "experiments.exploration": ["Exploration", "explore"],
            "experiments.outcomes": ["Scorer"],
            "experiments.studies.saved": ["SavedStudy", "open_study"],
            "experiments.what_mattered": ["what_mattered"],
            "widgets.display": ["as_html", "as_text", "show"],
            "widgets.live.widget": ["LiveTimeline"],
            "widgets.explorer.page": ["write_page"],
            "widgets.study.page": ["write_report"],
        },
    )
