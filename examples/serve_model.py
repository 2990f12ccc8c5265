"""Save a classifier, load it as a web service, and send it a good request and a bad one.

It needs the serve extra, and httpx2 for the test client. With the cli extra,
`tidyboost serve iris.zip` runs the same service on a port.
"""

from fastapi.testclient import TestClient
from sklearn.datasets import load_iris

import tidyboost as tb

tb.set_seed(123)
iris = load_iris(as_frame=True)
split = tb.initial_split(iris.data.assign(Species=iris.target_names[iris.target]), strata="Species")
tb.rand_forest("classification", trees=100).fit("Species ~ .", split.training()).save("iris.zip")

model = tb.load("iris.zip")
inputs = model.input_schema()
print("The service needs:")
print(inputs[["column", "type"]])

client = TestClient(model.as_app())  # which calls the app without a network
flowers = split.testing()[inputs["column"]].iloc[[0, -1]].to_dict("records")
print("\nIts answers for two flowers:")
for answer in client.post("/predict", json=flowers).json():
    print(answer)

flowers[1][inputs["column"][0]] = "long"
refusal = client.post("/predict", json=flowers)
print(f"\nA bad row gets a {refusal.status_code}. {refusal.json()['message']}")
