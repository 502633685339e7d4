"""Streams and tables that were set aside. They were chosen without running RoCA or reading its checks."""

from benchmarks.unlisted.r_streams import Stream

YEAR = r"\d{4}"
MONTH = r"\d{4}[-/]\d\d"

HELD_OUT_STREAMS = (
    Stream("DAAG", "nassCDS", "yearacc", "dead", ["caseid", "injSeverity"]),
    Stream("DAAG", "monica", "yronset", "outcome"),
    Stream("Ecdat", "Males", "year", "union", ["nr"]),
    Stream("COUNT", "rwm5yr", "year", "outwork", ["id", "edlevel1", "edlevel2", "edlevel3", "edlevel4"]),
    Stream(
        "medicaldata",
        "covid_testing",
        "pan_day",
        "drive_thru_ind",
        ["subject_id", "fake_first_name", "fake_last_name"],
    ),
    Stream(
        "modeldata",
        "hotel_rates",
        "arrival_date",
        "avg_price_per_room",
        ["arrival_date_num", "near_christmas", "near_new_years", "historical_adr"],
        part=MONTH,
    ),
    Stream("openintro", "mn_police_use_of_force", "response_datetime", "is_911_call", part=MONTH),
    Stream("Stat2Data", "Kershaw", "Time", "PitchType", ["BatterNumber", "Batter"], part=MONTH),
    Stream("survival", "flchain", "sample.yr", "death", ["futime", "chapter"]),
    Stream(
        "wooldridge",
        "school93_98",
        "year",
        "math4",
        ["distid", "schid", "y93", "y94", "y95", "y96", "y97", "y98"],
    ),
    Stream("ggplot2movies", "movies", "year", "Drama", ["title"]),
    Stream("modeldata", "Chicago", "date", "ridership", ["Clark_Lake"], part=YEAR),
)

# This list is model-labelled, from each period's row count, empty cells, means, maxima and category shares.
# A season, a trend or a single odd cell does not count as a break.
# A column that stays empty is listed for as long as at least half of the eight periods before had it filled.
BREAKS: dict[str, dict[str, str]] = {
    "covid_testing": {"107": "The last day is cut short, with 82 rows where the others have 133 to 256."},
    "mn_police_use_of_force": {
        "2020/12": "The column type_resistance is 59% empty, up from 22% or less.",
        "2021/01": "The column type_resistance is almost wholly empty.",
        "2021/02": "The column type_resistance is still almost wholly empty.",
        "2021/03": "The column type_resistance is still almost wholly empty.",
        "2021/04": "The column type_resistance is wholly empty.",
    },
    "flchain": {
        "2002": "There are only 48 rows, and creatinine is 92% empty, up from 17%.",
        "2003": "The column creatinine is still 91% empty.",
    },
    "school93_98": {
        "1994": "The column lavgrexpp is filled for the first time.",
        "1995": "The column found is filled for the first time, and exppp is 2% empty, down from 28%.",
    },
    "movies": {
        "1995": "The column mpaa is filled in 33% of the rows, up from 8% or less.",
        "2005": "The last year is cut short, with 349 rows after 1,945.",
    },
    "Chicago": {"2016": "The last year is cut short, with 241 days."},
}

HELD_OUT_TABLES = ("corn_yield", "king_county_price", "dry_bean", "sdss_object_type", "robot_wall_following")
