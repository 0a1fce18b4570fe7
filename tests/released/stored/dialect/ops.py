import numpy as np
import toygrad


class Right(toygrad.Node):
    def forward(self, x):
        self.x = x
        return self.twice(toygrad.sine(x))

    def backward(self, grad):
        return 2 * grad * np.cos(self.x.data)


class WrongSign(toygrad.Node):
    def forward(self, x):
        self.x = x
        return toygrad.cos(x)

    def backward(self, grad):
        return grad * toygrad.sine(self.x)


class Log(toygrad.Node):
    def forward(self, x):
        self.x = x
        return toygrad.log(x)

    def backward(self, grad):
        return grad / self.x


class Native(toygrad.Node):
    def forward(self, x):
        return toygrad.native(x)

    def backward(self, grad):
        return toygrad.native(grad)


# gradvet: forward lambda x: toygrad.exp(x)
@toygrad.rule
def declared(grad, x):
    return grad * toygrad.exp(x)


# gradvet: forward lambda x: toygrad.exp(x)
@toygrad.rule
def no_return(grad, x):
    grad * toygrad.exp(x)


@toygrad.rule
def undeclared(grad, x):
    return grad * toygrad.exp(x)
