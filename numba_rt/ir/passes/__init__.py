"""The changes to a function that the front end and all back ends share."""
