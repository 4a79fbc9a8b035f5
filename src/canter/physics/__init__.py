"""MuJoCo's equations of motion, written once in general 3D form over traced numbers.

Start at `forward`, which lists the stages. Fields that MuJoCo also has keep MuJoCo's names.
"""
