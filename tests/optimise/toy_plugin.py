"""A quick estimator that can misbehave in every way, and that logs its fits to the file $TOY_LOG."""

import ctypes
import os
import time
from pathlib import Path

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.neighbors import KNeighborsClassifier
from threadpoolctl import threadpool_info

import pipeemb as pe

LIBC = ctypes.PyDLL(None)  # its calls keep the interpreter's lock, so no Python handler or thread can run


class Toy(ClassifierMixin, BaseEstimator):
    def __init__(self, fault="none", k=1, pause=0.0):
        self.fault, self.k, self.pause = fault, k, pause

    def fit(self, X, y):
        if log := os.environ.get("TOY_LOG"):
            with Path(log).open("a") as file:
                print(os.getpid(), self.fault, self.k, len(y), X.sum(), file=file)
        time.sleep(self.pause)
        if self.fault == "hang":
            LIBC.sleep(600)
        elif self.fault == "eat":
            self.meal_ = [np.ones(2**20) for _ in range(64)]
            LIBC.sleep(600)
        elif self.fault == "segfault":
            ctypes.string_at(0)
        elif self.fault == "exit":
            os._exit(3)
        elif self.fault == "raise":
            raise ValueError("not\ntoday")
        elif self.fault == "threads":
            raise ValueError(max(pool["num_threads"] for pool in threadpool_info()))
        self.model_ = KNeighborsClassifier(self.k).fit(X, y)
        self.classes_ = self.model_.classes_
        return self

    def predict(self, X):
        return self.model_.predict(X)


pe.register("Toy", Toy)
