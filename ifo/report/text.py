"""Each command's result as lines for the terminal."""

from pathlib import Path
from typing import Any

OUTPUTS = {
    "Policy": "policy.safetensors",
    "Video": "side_by_side.mp4",
    "Report": "report.html",
    "Modes": "modes.json",
    "Metrics": "metrics.jsonl",
}


def _figures(result: dict[str, Any]) -> list[str]:
    if "modes" in result:
        return [line for mode, own in enumerate(result["modes"]) for line in (f"Mode {mode}", *_figures(own))]
    lengths = result["lengths"]
    lines = [
        f"Return {result['return']:.0f} over {len(lengths)} episodes"
        f" ({min(result['returns']):.0f} to {max(result['returns']):.0f}), {result['terminations']} terminated early."
    ]
    if "imitation" in result:
        lines.append(f"{'Distance from the demonstration':<32}{'pose':>8}{'rhythm':>9}{'speed':>11}")
        for label, key in (("  the agent", "imitation"), ("  standing still", "standing_still")):
            gaps = result[key]
            speed = "unread" if gaps["speed_gap"] is None else f"{gaps['speed_gap']:.2f} m/s"
            lines.append(f"{label:<32}{gaps['pose_degrees']:>7.1f}°{gaps['rhythm_degrees']:>8.1f}°{speed:>11}")
    return lines


def _trained(result: dict[str, Any]) -> str:
    lines = [
        f"Trained for {result['steps']:,} steps in {result['seconds']:.0f} s;"
        f" kept the policy from step {result['policy_steps']:,}."
    ]
    lines += [f"{result['method']} is privileged: it saw true states and actions."] if result.get("privileged") else []
    lines += [result["verdict"]] if "verdict" in result else []
    paths = {label: Path(result["out"], name) for label, name in OUTPUTS.items()}
    return "\n".join(
        lines + _figures(result) + [f"{label + ':':<9}{path}" for label, path in paths.items() if path.exists()]
    )


def _inspected(result: dict[str, Any]) -> str:
    lines = []
    for clip in result["clips"]:
        line = f"{clip['name']!r}: {clip['used_seconds']:.1f} of {clip['seconds']:.1f} s usable"
        if clip["confidence"] is not None:
            speed = "travel unreadable" if clip["speed"] is None else f"{clip['speed']:+.2f} m/s"
            line += f", confidence {clip['confidence']:.2f}, {speed}"
        reasons = dict.fromkeys(span["reason"] for span in clip["skipped"])
        lines.append(line + (f"; skipped: {', '.join(reasons)}" if reasons else ""))
    return "\n".join([*lines, f"Page: {result['page']}"])


def _classified(result: dict[str, Any]) -> str:
    lines = []
    for name, mode in result["clips"].items():
        spans = "; ".join(f"{own['mode']} from {own['start']:g} s" for own in result["timelines"].get(name, ()))
        first = ", ".join(f"{value:+.2f}" for value in result["next_actions"][name][0])
        lines.append(
            f"{name!r}: mode {mode}{f' ({spans})' if spans else ''}, confidence {result['confidence'][name]:.2f},"
            f" next action [{first}]"
        )
    return "\n".join(lines + [f"{name!r}: the robot cannot be read" for name in result["unread"]])


BY_VERB = {
    "compare": lambda result: f"{result['table']}\nPage: {result['page']}",
    "classify": _classified,
    "play": lambda result: (
        f"Played {result['seconds']:.1f} s"
        + ", until the episode ended" * result["ended_early"]
        + (f": {result['out']}" if result["out"] else ".")
    ),
    "export": lambda result: f"{result['out']}: from {', '.join(result['inputs'])} to action",
    "train": _trained,
    "expert": _trained,
    "inspect": _inspected,
    "eval": lambda result: "\n".join(_figures(result)),
    "record": lambda result: "\n".join(
        f"{Path(result['out'], name)}: episode return {value:.0f}"
        for name, value in zip(result["clips"], result["returns"], strict=True)
    ),
    "calibrate": lambda result: f"Encoder for {result['env']}: {result['out']}",
}
