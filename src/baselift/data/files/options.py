"""The settings that settle a file which can be read in more than one way."""

from __future__ import annotations

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

DateOrder = Literal["dmy", "mdy", "ymd"]


class FileOptions(BaseModel):
    """Most files need none of these. An error names the one that a file does need."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    sheet: str | None = Field(None, description="The name of the workbook's sheet to read.")
    encoding: str | None = Field(
        None, description="The encoding of files that are not UTF-8, UTF-16 or Windows-1252."
    )
    separator: str | None = Field(None, description="The character between cells, or 'tab'.")
    decimal: Literal[".", ","] | None = Field(None, description="The decimal mark in numbers.")
    date_order: DateOrder | None = Field(
        None, description="The order of day, month and year in dates such as 01/02/2024."
    )
    header_row: int | None = Field(
        None, ge=1, description="The row that holds the column names, counted from 1."
    )
    footer_rows: int = Field(
        0, ge=0, description="How many non-empty rows at the end of the file are notes, not data."
    )
    pad_short_rows: bool = Field(
        False, description="Read a row with too few cells as ending in empty ones."
    )
    totals_row: Literal["drop", "keep"] | None = Field(
        None, description="Whether to drop or keep rows that look like totals of others."
    )
    na_values: list[str] = Field(
        [], description="More cell values that mean missing, besides NA, N/A, null and the like."
    )
    keep_values: list[str] = Field(
        [], description="Cell values that do not mean missing, such as NA for Namibia."
    )
    text_columns: list[str] = Field(
        [], description="Columns to read as text even where they look like numbers or dates."
    )
    spellings: Literal["merge", "keep"] | None = Field(
        None, description="Whether to merge or keep apart names that differ in case or spacing."
    )
