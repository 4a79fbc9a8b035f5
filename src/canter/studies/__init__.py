"""Many runs at once: tasks, by cells of a grid of settings, by seeds."""

from canter.studies.lifecycle import StudyProgress, resume_study, study

__all__ = ["StudyProgress", "resume_study", "study"]
