import jax
from examples import digits_mlp


def test_trains_to_95_percent_on_the_compiled_platform():
    assert jax.default_backend() == "cpu"
    assert digits_mlp.train(epochs=30) >= 0.95


def test_an_untrained_network_scores_near_chance():
    assert digits_mlp.train(epochs=0) < 0.3


def test_no_held_out_image_is_trained_on():
    training, held_out = digits_mlp.load_digits()
    assert (len(training.labels), len(held_out.labels)) == (1438, 359)
    seen = {image.tobytes() for image in training.images}
    assert not any(image.tobytes() in seen for image in held_out.images)
