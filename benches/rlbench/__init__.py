"""Times rlinalg beside other libraries and compilers."""
