from tests.classroom.people import teacher

__all__ = ["teacher"]
