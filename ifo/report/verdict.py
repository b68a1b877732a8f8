"""Whether a run learned, in a sentence, and the likely cause if it did not. The true reward has no say."""

from typing import Any

LITTLE_FOOTAGE = 3.0  # seconds
LOW_CONFIDENCE = 0.8
KEEPS_GOING = 0.3  # of the eased speed


def verdict(summary: dict[str, Any], clips: list[dict[str, Any]], metrics: list[dict[str, Any]]) -> str:
    kept = next(row for row in metrics if row["steps"] == summary["policy_steps"])
    closer = f"{1 - kept['distance'] / kept['idle_distance']:.0%} closer to the demonstration than an idle agent"
    if problems := summary.get("problems"):
        return f"Not every mode is learned. {' '.join(problems)} Try a larger --steps, or fewer --modes."
    if summary["learned"]:
        return "Learned: the agent moves like the demonstration."
    if summary["eased"] and not kept["falls"] and kept["speed_ratio"] > KEEPS_GOING:
        speeds = summary["imitation"]
        return (
            "Partly learned: the robot could not move as the clips do, so it aimed at their outline and not their"
            f" angles. It travels at {speeds['speed']:.1f} m/s against their {speeds['shown_speed']:.1f}."
        )
    if kept["falls"]:
        finding = "Not learned: the agent falls, and the demonstrator does not."
    elif kept["distance"] < 0.85 * kept["idle_distance"]:
        finding = f"Partly learned: the agent is {closer}, but its motion still differs."
    else:
        finding = "Not learned: the agent is hardly closer to the demonstration than an idle one."

    confidences = [clip["confidence"] for clip in clips if clip["confidence"] is not None]
    if summary["policy_steps"] > 0.8 * summary["steps"]:
        cause = "It was still improving: continue it with a larger --steps."
    elif sum(clip["used_seconds"] for clip in clips) < LITTLE_FOOTAGE:
        cause = "There is very little usable footage."
    elif sum(confidences) < LOW_CONFIDENCE * len(confidences):
        cause = "The body is hard to read in these clips: look at them with `ifo inspect`."
    else:
        cause = "This robot may be unable to move that way, or the clips may not play in real time (see --speed)."
    return f"{finding} {cause}"
