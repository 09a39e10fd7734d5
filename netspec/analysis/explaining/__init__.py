"""Why a network answers as it does: for one case, and over many rows."""
