"""A submission's final answers, against those of the teacher's solutions."""
