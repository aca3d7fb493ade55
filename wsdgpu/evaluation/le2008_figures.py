"""The figures that Le et al. (2008) print, each for Senseval-2 and then Senseval-3."""

SUPERVISED = {"nb": (64.05, 71.96), "svm": (63.72, 70.87), "maxent": (64.79, 71.91)}
TABLE_3 = {
    "M0-0.9": (62.07, 71.50),
    "M0-0.5": (62.97, 71.07),
    "M1-0.9": (63.89, 71.65),
    "M1-0.5": (64.19, 71.65),
    "M2-single": (65.0, 72.44),
    "M2-combined": (65.70, 72.64),
}
TABLE_4 = {
    "M3-two": {"max": (66.27, 73.27), "min": (66.30, 73.23), "mean": (66.25, 73.30), "majority": (65.35, 72.49)},
    "M3-all": {"max": (66.04, 73.22), "min": (66.27, 72.74), "mean": (65.74, 73.33), "majority": (65.70, 73.20)},
}
TABLE_6 = {"accuracy": (66.22, 73.25), "p": (1.56537e-05, 2.75019e-05)}
TABLE_7 = {
    "labeled": (8611, 8522),
    "unlabeled": (135705, 160746),
    "test": (4328, 3944),
    "maxent, s": (26, 31),
    "bootstrap training, s": (6895, 6490),
    "testing, s": (106, 191),
}
