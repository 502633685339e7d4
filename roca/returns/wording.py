"""The returned rows and the redelivery, in sentences."""

from roca.returns.result import Gain, Redelivery, Returns
from roca.text import between, counted, percent, points, rounded


def listed_rows(returns: Returns) -> str:
    return f"the {counted(returns.rows, 'listed row')} ({percent(returns.rows / returns.delivered)})"


def gain_sentence(returns: Returns) -> str:
    """It is empty unless leaving rows out is the plan, and the sample held enough of them to measure."""
    gain = returns.gain
    if returns.plan != "leave_out" or gain is None:
        return ""
    low, high = gain.interval
    tested = "on earlier deliveries" if gain.tested_on == "baseline" else "on the good rows, which may flatter it"
    reach = between(gain.interval) if gain.measure == "error" else f"{100 * low:+.1f} to {100 * high:+.1f} points"
    if low <= 0 <= high:
        return f"Leaving them out makes no clear difference to a quick model ({reach})."
    return f"Leaving them out {_effect(gain)} ({reach}), tested {tested}."


def _effect(gain: Gain) -> str:
    if gain.measure == "error":
        return f"{'lowers' if gain.gain > 0 else 'raises'} a quick model's mean error by {rounded(abs(gain.gain))}"
    return f"{'gains' if gain.gain > 0 else 'costs'} a quick model {points(abs(gain.gain))} of accuracy"


def redelivery_sentence(account: Redelivery) -> str:
    verb = "replaces" if account.is_whole else "sends again some rows of"
    return f"It {verb} {account.title}. {repair_sentence(account)}"


def repair_sentence(account: Redelivery) -> str:
    about = "" if account.is_exact else "about "
    sentence = f"No {account.counts} was asked for."
    if account.asked:
        fates = [f"{account.mended:,} mended", f"{account.untouched:,} untouched", f"{account.removed:,} removed"]
        if account.still_flagged:
            fates.insert(1, f"{account.still_flagged:,} changed but flagged again")
        sentence = f"Of {counted(account.asked, account.counts)} asked for: {about}{', '.join(fates)}."
    others = {"newly changed": account.newly_changed, "removed": account.newly_removed, "added": account.added}
    counts = [f"{rows:,} {fate}" for fate, rows in others.items() if rows]
    return f"{sentence} Of the others: {about}{', '.join(counts)}." if counts else f"{sentence} No other has changed."
