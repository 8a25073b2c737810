"""What every other folder may use: checks of arguments, arrays and labels, threads and files.

Users' data enters through `arrays`, which names the cause of any fault. Nothing here knows of
networks.
"""
