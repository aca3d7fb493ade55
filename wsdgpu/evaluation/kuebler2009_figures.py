"""The figures that Kübler and Zhekova (2009) print. Accuracies are coarse, then fine."""

TABLE_3 = {
    "Senseval-3, training": 7860,
    "Dictionaries": 1722,
    "Corpora": 173_544,
    "Total": 183_126,
    "Senseval-3, test": 3944,
}
MOST_FREQUENT = (64.5, 55.2)
TABLE_4 = {
    "supervised": (79.3, 75.1),
    "unsupervised": (56.2, 47.5),
    "all": (64.5, 57.8),
    "ratio": (77.5, 72.7),
    "quality": (79.4, 75.0),
}
THRESHOLD = 2
MOST_ADDED = 6  # to one word by the quality filter
ADDED = {"supervised": 0, "unsupervised": 175_266, "all": 175_266, "quality": 141}
TABLE_5 = {"nusels": (78.8, 72.4), "htsa3": (79.3, 72.9), "IRST-Kernels": (79.5, 72.6)}
# Examples added, the baseline's accuracies, and those with the quality filter.
TABLE_6 = {
    "activate": (6, 83.8, 83.8, 84.2, 84.2),
    "add": (2, 84.8, 84.8, 87.5, 87.5),
    "appear": (6, 76.7, 76.7, 76.7, 76.7),
    "arm": (6, 90.2, 90.2, 90.2, 90.2),
    "ask": (1, 64.1, 64.1, 63.4, 63.4),
    "atmosphere": (4, 71.0, 71.0, 69.8, 69.8),
    "audience": (3, 97.0, 79.5, 99.0, 79.5),
    "bank": (5, 88.6, 80.7, 87.9, 79.9),
    "decide": (6, 85.5, 85.5, 82.3, 82.3),
    "degree": (5, 86.7, 77.0, 89.8, 78.9),
    "difference": (4, 66.2, 60.1, 70.2, 58.8),
    "eat": (6, 90.8, 90.8, 92.0, 92.0),
    "encounter": (6, 96.9, 72.3, 96.9, 70.8),
    "expect": (6, 87.2, 87.2, 86.5, 86.5),
    "express": (1, 89.1, 80.0, 89.1, 80.0),
    "interest": (6, 75.3, 73.7, 71.0, 71.0),
    "note": (6, 79.1, 79.1, 79.1, 79.1),
    "organization": (6, 87.5, 81.2, 89.3, 80.4),
    "party": (4, 72.8, 71.6, 72.8, 72.0),
    "plan": (5, 88.7, 88.7, 88.1, 86.9),
    "produce": (6, 68.1, 67.0, 69.1, 69.1),
    "provide": (6, 98.6, 95.7, 100.0, 97.1),
    "remain": (6, 92.9, 92.9, 94.3, 94.3),
    "shelter": (6, 72.4, 72.4, 68.4, 68.4),
    "sort": (6, 87.0, 75.5, 87.0, 75.5),
    "talk": (5, 79.5, 79.5, 79.5, 79.5),
    "watch": (2, 92.2, 80.4, 92.2, 82.4),
}
