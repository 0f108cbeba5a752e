"""In which order to apply whole roots: in words, and as a matrix for GitHub Actions."""

import shlex

import msgspec

from ordino.engine.estate import root_waves
from ordino.hazards import Review
from ordino.output.json_values import Json
from ordino.output.style import one_line


def jobs_of(review: Review) -> list[Json]:
    """A job is one root, or several that only one apply can take in the safe order."""
    plan = review.plan
    return [
        {
            "wave": number,
            "root": " + ".join(job),
            "roots": job,
            "flags": shlex.join(f"-root={root}" for root in job),
            "has_changes": any(plan.parts[root].has_changes for root in job),
            "hazards": sorted(
                {h.code for h in review.hazards if h.repairable and len({*h.roots} & {*job}) > 1}
            ),
        }
        for number, wave in enumerate(root_waves(plan, review.safe_order), 1)
        for job in wave
    ]


def matrix_json(review: Review | None) -> bytes:
    return msgspec.json.encode({"include": jobs_of(review) if review else []})


def render_root_order(review: Review) -> str:
    """Empty if any order will do."""
    jobs = [job for job in jobs_of(review) if job["has_changes"]] if review.plan.parts else []
    waves: dict[int, list[str]] = {}
    for job in jobs:
        waves.setdefault(job["wave"], []).append(one_line(job["root"]))
    together = [job for job in jobs if len(job["roots"]) > 1]
    if len(waves) < 2 and not together:
        return ""
    lines = ["Apply the root modules in this order:"]
    lines += [f"  {number}. {', '.join(wave)}" for number, wave in enumerate(waves.values(), 1)]
    for job in together:
        why = f" to avoid {', '.join(job['hazards'])}" * bool(job["hazards"])
        lines.append(f"The steps of {one_line(job['root'])} have to take turns{why}:")
        lines.append(f"  ordino apply -recursive {one_line(job['flags'])}")
    return "\n".join(lines)
