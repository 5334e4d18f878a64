"""Turns the new arrays of a kernel into registers or private memory."""
