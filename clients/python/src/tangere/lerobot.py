"""Makes a LeRobot data set of the table that `tangere episodes` writes.

Run `python -m tangere.lerobot TABLE.csv FOLDER`. It needs `pip install lerobot`, whose own library
writes the files, so that they have the format of the release that you train with.
"""

import argparse
import csv
from itertools import groupby
from pathlib import Path

# Each feature, and the beginnings of its columns' titles.
FEATURES = {
    "action": ("action.",),
    "observation.state": ("tool.", "joint."),
    "observation.wrench": ("contact.",),
    "observation.environment_state": ("body.",),
}

Episode = list[dict[str, str]]


def read_episodes(table: Path, *, failed: bool = False) -> list[Episode]:
    """Those that succeeded, or with `failed` all of them."""
    with table.open(newline="", encoding="utf-8-sig") as file:
        reader = csv.DictReader(file)
        if not {"episode", "succeeded", "task", "t"} <= set(reader.fieldnames or ()):
            raise ValueError("it lacks some columns; give the table as `tangere episodes` wrote it")
        rows = (row for row in reader if failed or row["succeeded"] == "1")
        return [list(own) for _, own in groupby(rows, lambda row: row["episode"])]


def rate_of(episodes: list[Episode]) -> int:
    longest: Episode = max(episodes, key=len, default=[])
    if len(longest) < 2:
        raise ValueError("it has no episode that succeeded and has two rows; see --failed")
    rate = (len(longest) - 1) / float(longest[-1]["t"])
    if abs(rate - round(rate)) > 1e-6:
        raise ValueError(f"it has {rate:g} rows a second; export it with a whole --rate")
    return round(rate)


def convert(episodes: list[Episode], folder: Path) -> None:
    rate = rate_of(episodes)

    import numpy as np
    from lerobot.datasets.lerobot_dataset import LeRobotDataset

    titles = episodes[0][0]
    columns = {key: [it for it in titles if it.startswith(own)] for key, own in FEATURES.items()}
    columns = {key: names for key, names in columns.items() if names}
    features: dict[str, object] = {
        key: {"dtype": "float32", "shape": (len(names),), "names": names}
        for key, names in columns.items()
    }
    features["next.success"] = {"dtype": "bool", "shape": (1,), "names": None}
    data = LeRobotDataset.create(f"local/{folder.name}", rate, features, folder, use_videos=False)
    for episode in episodes:
        for row in episode:
            frame = {
                key: np.array([row[name] for name in names], np.float32)
                for key, names in columns.items()
            }
            success = np.array([row is episode[-1] and row["succeeded"] == "1"])
            # The apostrophe keeps a spreadsheet from running a task as a formula.
            task = row["task"].removeprefix("'")
            data.add_frame({**frame, "next.success": success, "task": task})
        data.save_episode()
    data.finalize()


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tangere.lerobot", description=__doc__)
    parser.add_argument("table", type=Path)
    parser.add_argument("folder", type=Path, help="which must not exist yet")
    parser.add_argument("--failed", action="store_true", help="keep failed episodes too")
    arguments = parser.parse_args()
    try:
        convert(read_episodes(arguments.table, failed=arguments.failed), arguments.folder)
    except ImportError as error:
        parser.error(f"{error}; run `pip install lerobot`")
    except ValueError as error:
        parser.error(f"{arguments.table}: {error}")
    except OSError as error:
        parser.error(str(error))


if __name__ == "__main__":
    main()
